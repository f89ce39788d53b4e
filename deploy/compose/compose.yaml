# A cluster on one machine. docs/guides/run-a-cluster.md says how to start it.
name: skillyard

x-node: &node
  image: skillyard:0.1.0
  # The image is built here, and is in no registry.
  pull_policy: never
  environment:
    DATABASE_URL: postgres://skillyard:${POSTGRES_PASSWORD:?Make one with openssl rand -hex 16}@postgres/skillyard
    REDIS_URL: redis://:${REDIS_PASSWORD:?Make one with openssl rand -hex 16}@redis
    SKILLYARD_KEY: ${SKILLYARD_KEY:?Make one with openssl rand -base64 32}
  volumes:
    - ./skillyard.yaml:/project/skillyard.yaml:ro
    # Each container's own. Skills reach it from the database.
    - /project/.skillyard
    - /tmp
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped
  # limits.drain_ms, and time for the last answers.
  stop_grace_period: 45s
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  server:
    <<: *node
    command: [serve, --host, 0.0.0.0]
    ports: ["127.0.0.1:3001:3001"]

  worker:
    <<: *node
    command: [worker, --port, "3001"]
    deploy:
      replicas: 2
      resources:
        limits: { memory: 2g }

  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: skillyard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql"]
    restart: unless-stopped
    healthcheck:
      # Over TCP, because the server that first sets up the database listens on a socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, skillyard]
      interval: 2s
      retries: 30

  redis:
    image: redis:8
    # It keeps nothing on disk: what it loses is queued again from Postgres.
    command: [redis-server, --save, "", --maxmemory-policy, noeviction, --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

volumes:
  postgres:
