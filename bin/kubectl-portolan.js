#!/usr/bin/env node
// kubectl runs a program of this name for `kubectl portolan`.
import "../dist/portolan.js";
