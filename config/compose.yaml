# The settings that docker-compose.yml runs with.
redis: { url: 'redis://redis:6379' }
http: { listen: '0.0.0.0:9464' }
email: { url: 'smtp://mailpit:1025', from: driftbell@example.com }

# For Slack, export both variables, uncomment these lines and the receiver, and add `chat` to the route.
# slack:
#   token: ${SLACK_BOT_TOKEN}
#   appToken: ${SLACK_APP_TOKEN}

receivers:
  mail: { email: { to: [oncall@example.com] } }
  # chat: { slack: { channel: C0123456789 } }
routes:
  - to: [console, mail]
digests:
  - { to: [mail], schedule: '0 9 * * *', timezone: UTC }
