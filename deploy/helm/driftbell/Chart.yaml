apiVersion: v2
name: driftbell
description: Tells a team when their cluster has drifted from Git, or when Argo CD's verdicts can no longer be trusted
type: application
version: 0.1.0
appVersion: 0.1.0
