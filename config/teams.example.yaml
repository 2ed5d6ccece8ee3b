# Twelve teams, each with its own chat, pager and digest. docs/teams.md explains it.
slack: { token: '${SLACK_BOT_TOKEN}', appToken: '${SLACK_APP_TOKEN}' }
email: { url: '${SMTP_URL}', from: driftbell@example.com }
receivers:
  platform: { slack: { channel: C0PLATFORM } }
teams: # by the label "team" on an Application, its ApplicationSet, its AppProject or its Namespace
  payments: { chat: { slack: { channel: C0PAYMENTS } }, pager: { pagerduty: { routingKey: '${PD_PAYMENTS}' } }, mail: { email: { to: payments@example.com } } }
  search: { chat: { slack: { channel: C0SEARCH00 } }, pager: { pagerduty: { routingKey: '${PD_SEARCH}' } }, mail: { email: { to: search@example.com } } }
  checkout: { chat: { slack: { channel: C0CHECKOUT } }, pager: { pagerduty: { routingKey: '${PD_CHECKOUT}' } }, mail: { email: { to: checkout@example.com } } }
  catalog: { chat: { slack: { channel: C0CATALOG0 } }, pager: { pagerduty: { routingKey: '${PD_CATALOG}' } }, mail: { email: { to: catalog@example.com } } }
  identity: { chat: { slack: { channel: C0IDENTITY } }, pager: { pagerduty: { routingKey: '${PD_IDENTITY}' } }, mail: { email: { to: identity@example.com } } }
  billing: { chat: { slack: { channel: C0BILLING0 } }, pager: { pagerduty: { routingKey: '${PD_BILLING}' } }, mail: { email: { to: billing@example.com } } }
  shipping: { chat: { slack: { channel: C0SHIPPING } }, pager: { pagerduty: { routingKey: '${PD_SHIPPING}' } }, mail: { email: { to: shipping@example.com } } }
  mobile: { chat: { slack: { channel: C0MOBILE00 } }, pager: { pagerduty: { routingKey: '${PD_MOBILE}' } }, mail: { email: { to: mobile@example.com } } }
  data: { chat: { slack: { channel: C0DATA0000 } }, pager: { pagerduty: { routingKey: '${PD_DATA}' } }, mail: { email: { to: data@example.com } } }
  growth: { chat: { slack: { channel: C0GROWTH00 } }, pager: { pagerduty: { routingKey: '${PD_GROWTH}' } }, mail: { email: { to: growth@example.com } } }
  support: { chat: { slack: { channel: C0SUPPORT0 } }, pager: { pagerduty: { routingKey: '${PD_SUPPORT}' } }, mail: { email: { to: support@example.com } } }
  security: { chat: { slack: { channel: C0SECURITY } }, pager: { pagerduty: { routingKey: '${PD_SECURITY}' } }, mail: { email: { to: security@example.com } } }
routes:
  - { match: { labels: { env: dev } }, to: [] } # only in the digest
  - { match: { severity: critical }, to: [team.pager], continue: true }
  - { to: [team.chat] }
  - { to: [platform] } # what has no team
digests:
  - { to: [team.mail], schedule: '0 9 * * 1-5', timezone: Europe/Berlin }
rules:
  HealthDegraded:
    for: 1h
    severity: warning
    overrides: [{ match: { labels: { env: prod } }, for: 5m, severity: critical }]
  OutOfSync:
    overrides: [{ match: { labels: { env: prod } }, for: 5m }]
