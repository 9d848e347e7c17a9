# Set the two passwords in docker/.env first: docs/deployment.md shows how.
name: triad

x-triad: &triad
  restart: unless-stopped
  init: true
  stop_grace_period: 1m
  environment:
    DATABASE_URL: postgres://triad:${POSTGRES_PASSWORD:?Set it in docker/.env}@database:5432/triad
    CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?Set it in docker/.env}@broker:6379/0
    TRIAD_FILES: /var/lib/triad/files
    TRIAD_URL: ${TRIAD_URL:-}
    # The proxy arrives from Docker's gateway, whose address varies. The port is published on loopback alone.
    TRIAD_PROXY: "*"
  depends_on:
    database: {condition: service_healthy}
    broker: {condition: service_healthy}

x-worker: &worker
  <<: *triad
  env_file: [{path: worker.env, required: false}]  # HF_TOKEN, and the keys of LLM endpoints
  volumes: ["files:/var/lib/triad/files", "models:/var/lib/triad/models"]
  shm_size: 2gb
  healthcheck:
    test: [CMD, triadsite, health, --worker]
    interval: 1m
    timeout: 30s
    start_period: 2m

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: triad
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in docker/.env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, triad]
      interval: 5s
      retries: 20

  broker:  # It keeps nothing: a lost message is sent again from the database.
    image: redis:7
    restart: unless-stopped
    user: redis
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Set it in docker/.env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in docker/.env}
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      retries: 20

  web:
    <<: *triad
    build: {context: .., dockerfile: docker/Dockerfile, target: web}
    command: [serve, --no-worker, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["home:/var/lib/triad/home", "files:/var/lib/triad/files"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/health/', timeout=9)"]
      interval: 30s
      timeout: 10s
      start_period: 1m

  cpu-worker:  # Geometry, imports and releases, which need no torch.
    <<: *worker
    build: {context: .., dockerfile: docker/Dockerfile, target: web}
    command: [worker, --queues, cpu]

  gpu-worker:  # One for each card: copy this service, and change its name and device_ids.
    <<: *worker
    profiles: [gpu]
    build: {context: .., dockerfile: docker/Dockerfile, target: worker}
    command: [worker, --queues, gpu, --device, cuda]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["0"], capabilities: [gpu]}]

  model-worker:  # Runs models on the processor, where there is no card.
    <<: *worker
    profiles: [no-gpu]
    build: {context: .., dockerfile: docker/Dockerfile, target: worker}
    command: [worker, --queues, gpu, --device, cpu]

volumes:
  database:
  home:
  files:
  models:
