ARG BASE=node:24-slim

FROM $BASE AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY src ./src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM $BASE
# Driftbell starts this Redis itself when the config has no redis.url.
RUN apt-get update \
  && apt-get install -y --no-install-recommends redis-server \
  && rm -rf /var/lib/apt/lists/*
WORKDIR /app
COPY package.json LICENSE ./
COPY assets ./assets
COPY --from=build /app/node_modules ./node_modules
COPY --from=build /app/dist ./dist
RUN chmod +x dist/cli/main.js \
  && ln -s /app/dist/cli/main.js /usr/local/bin/driftbell \
  && install -d -o 1000 -g 1000 /data

# The embedded Redis keeps its files under /data.
ENV NODE_ENV=production XDG_STATE_HOME=/data
VOLUME /data
# Node 24 would give its young generation more room than Node 20 does, and that can only be set at launch.
ENV NODE_OPTIONS=--max-semi-space-size=16
# By number, so that Kubernetes can verify runAsNonRoot.
USER 1000:1000
EXPOSE 9464
ENTRYPOINT ["driftbell"]
CMD ["run"]
