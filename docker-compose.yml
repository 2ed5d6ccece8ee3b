# Driftbell with Redis and Mailpit, watching the current context of your kubeconfig:
#   DRIFTBELL_UID=$(id -u) docker compose up --build
# Alerts appear in the log and at http://localhost:8025. The settings are in config/compose.yaml.
#
# The kubeconfig must be one file that holds its own credentials (kubectl config view --minify --flatten).
# Its server must be reachable from a container, which 127.0.0.1 is not: for a local cluster, use `npm start`.
name: driftbell

services:
  driftbell:
    build: .
    # A kubeconfig is readable only by its owner.
    user: '${DRIFTBELL_UID:-1000}'
    read_only: true
    cap_drop: [ALL]
    environment:
      DRIFTBELL_CONFIG: /etc/driftbell/config.yaml
      KUBECONFIG: /etc/driftbell/kubeconfig
      SLACK_BOT_TOKEN:
      SLACK_APP_TOKEN:
    volumes:
      - ./config/compose.yaml:/etc/driftbell/config.yaml:ro
      - type: bind
        source: ${KUBECONFIG:-~/.kube/config}
        target: /etc/driftbell/kubeconfig
        read_only: true
        bind: { create_host_path: false }
    ports: ['127.0.0.1:9464:9464']
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:9464/readyz').then((r) => process.exit(r.ok ? 0 : 1))"]
      interval: 15s
      start_period: 30s
    depends_on:
      redis: { condition: service_healthy }
      mailpit: { condition: service_started }
    restart: unless-stopped

  redis:
    image: redis:8-alpine
    # Driftbell's timers and state live here, so nothing may be evicted or lost in a restart.
    command: [redis-server, --appendonly, 'yes', --maxmemory-policy, noeviction]
    volumes: ['redis:/data']
    healthcheck:
      test: [CMD-SHELL, 'redis-cli ping | grep -q PONG']
      interval: 2s
      retries: 30
    restart: unless-stopped

  mailpit:
    image: axllent/mailpit:v1.30
    ports: ['127.0.0.1:8025:8025']
    restart: unless-stopped

volumes:
  redis:
