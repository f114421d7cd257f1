apiVersion: v2
name: portolan
description: A cluster DNS server that reads CoreDNS's Corefile
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.25.0-0"
keywords: [dns, coredns]
