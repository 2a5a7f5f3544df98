# A guard, its workers, and the database and store that they share. See docs/fleet.md.
#   DATABASE_PASSWORD=... STORE_PASSWORD=... docker compose up --detach --scale worker=4
name: ghidra-guard-fleet

x-member: &member
  build: ../..
  # Ghidra runs its native programs from a scratch folder.
  tmpfs:
    - /tmp:exec,mode=1777
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  stop_grace_period: 1m
  restart: unless-stopped
  depends_on: [database, store]

# The database and the store are reached without TLS, on a network that leads nowhere else.
x-fleet: &fleet
  GHIDRA_GUARD_DATABASE: postgres://guard@database/guard
  PGPASSWORD: ${DATABASE_PASSWORD:?choose one}
  GHIDRA_GUARD_STORE: s3://analyses
  AWS_ENDPOINT: http://store:9000
  AWS_ALLOW_HTTP: "true"
  AWS_ACCESS_KEY_ID: guard
  AWS_SECRET_ACCESS_KEY: ${STORE_PASSWORD:?choose one}
  GHIDRA_GUARD_HEAP_MB: ${GHIDRA_GUARD_HEAP_MB:-4096}

services:
  guard:
    <<: *member
    environment:
      <<: *fleet
      GHMCP_ALLOWED_HOSTS: guard,${GHMCP_ALLOWED_HOSTS:-}
      XDG_CONFIG_HOME: /config
    ports:
      - 127.0.0.1:1351:1351
    volumes:
      - data:/data
      - ../config:/config/ghidra-guard:ro
      - ../samples:/samples:ro
    networks: [default, fleet]

  worker:
    <<: *member
    command: [worker]
    environment: *fleet
    healthcheck:
      disable: true
    networks: [fleet]

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: guard
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?choose one}
    volumes:
      - database:/var/lib/postgresql/data
    networks: [fleet]
    restart: unless-stopped

  store:
    image: ${STORE_IMAGE:-minio/minio:RELEASE.2025-01-20T14-49-07Z}
    # A folder at the top is a bucket.
    entrypoint: [sh, -c, mkdir -p /data/analyses && exec minio server /data]
    environment:
      MINIO_ROOT_USER: guard
      MINIO_ROOT_PASSWORD: ${STORE_PASSWORD:?choose one}
    volumes:
      - store:/data
    networks: [fleet]
    restart: unless-stopped

networks:
  fleet:
    internal: true

volumes:
  data:
  database:
  store:
