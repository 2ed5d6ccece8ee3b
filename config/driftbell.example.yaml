# Every section is optional: delete what you do not need. docs/configuration.md lists all keys.
# Check a config with: driftbell config check --config FILE
# ${NAME} is read from the environment. Inside { } or [ ], put quotes around it.

# Default: one cluster, from the current context or the pod's service account.
clusters:
  - name: prod
    # kubeconfig: ~/.kube/config
    # context: prod
    # namespaces: [argocd, shop]

# Default: Driftbell starts its own redis-server, with its data in ~/.local/state/driftbell.
redis:
  # url: ${REDIS_URL}

argocd:
  url: https://argocd.example.com # for links only

slack:
  token: ${SLACK_BOT_TOKEN}
  appToken: ${SLACK_APP_TOKEN} # buttons over Socket Mode, which needs no ingress

email:
  url: smtp://localhost:1025
  from: Driftbell <driftbell@example.com>

# How long a problem must last before anyone is told, and how loudly.
rules:
  OutOfSyncManual: { for: 4h, severity: warning }
  HelmOnlyWorkload: { enabled: false }

receivers:
  platform:
    slack: { channel: C0123456789 }
  payments:
    email: { to: [payments@example.com] }

# The first match wins, unless it says continue. What matches nothing goes to the console.
routes:
  - match: { severity: critical, project: [payments, 'billing-*'] }
    to: payments
    continue: true
  - to: platform

digests:
  - to: payments
    schedule: '0 9 * * 1-5'
    timezone: Europe/Berlin
    match: { project: payments }
