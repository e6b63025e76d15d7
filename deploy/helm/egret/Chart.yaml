apiVersion: v2
name: egret
description: A shared egress gateway for AI agents, and the network policies that leave them no other route
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0" # For the preStop hook's `sleep`.
