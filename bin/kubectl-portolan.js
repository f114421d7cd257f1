#!/usr/bin/env node
// kubectl runs a program of this name for `kubectl portolan`.
// Nobody who types that alone means to start a DNS server.
if (process.argv.length === 2) process.argv.push("--help");
await import("../dist/portolan.js");
