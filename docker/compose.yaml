# A shared installation: see docs/deployment.md. The service tests run the commands in this file.
name: firedamp

x-firedamp: &firedamp
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-no-telemetry: &no-telemetry
  DO_NOT_TRACK: "1"
  MLFLOW_DISABLE_TELEMETRY: "true"
  MLFLOW_MODEL_CATALOG_URI: ""
  PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
  PREFECT_SERVER_ANALYTICS_ENABLED: "false"

x-patience: &patience
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 3m

x-after-postgres: &after-postgres
  networks: [default, database]
  depends_on:
    postgres: {condition: service_healthy}

services:
  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in docker/.env}
      PREFECT_DATABASE_PASSWORD: ${PREFECT_DATABASE_PASSWORD:?set it in docker/.env}
      MLFLOW_DATABASE_PASSWORD: ${MLFLOW_DATABASE_PASSWORD:?set it in docker/.env}
    networks: [database]
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      <<: *patience
      # Over TCP, because the image listens on its socket while it is still making the databases.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=postgres]

  prefect:
    <<: [*firedamp, *after-postgres]
    command: prefect server start --host 0.0.0.0 --port 4200
    environment:
      <<: *no-telemetry
      # A password in a URL would need escaping, and errors would repeat it.
      PGHOST: postgres
      PGPORT: "5432"
      PGUSER: prefect
      PGPASSWORD: ${PREFECT_DATABASE_PASSWORD:?set it in docker/.env}
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg:///prefect
      PREFECT_SERVER_API_AUTH_STRING: firedamp:${PREFECT_PASSWORD:?set it in docker/.env}
      # The interface calls its own origin, so no other is allowed.
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: ""
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /var/lib/firedamp/ui
    ports: ["127.0.0.1:${PREFECT_PORT:-4200}:4200"]
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:4200/api/ready').raise_for_status()"]

  mlflow:
    <<: [*firedamp, *after-postgres]
    command: >-
      mlflow server --host 0.0.0.0 --port 5000 --workers 1 --app-name basic-auth
      --backend-store-uri postgresql+psycopg:///mlflow
      --artifacts-destination /var/lib/firedamp/artifacts
    environment:
      <<: *no-telemetry
      PGHOST: postgres
      PGPORT: "5432"
      PGUSER: mlflow
      PGPASSWORD: ${MLFLOW_DATABASE_PASSWORD:?set it in docker/.env}
      MLFLOW_AUTH_CONFIG_PATH: /etc/firedamp/mlflow-logins.ini
      MLFLOW_AUTH_ADMIN_USERNAME: firedamp
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_PASSWORD:?set it in docker/.env}
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${MLFLOW_SECRET_KEY:?set it in docker/.env}
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:*,127.0.0.1:*,${MLFLOW_PUBLIC_HOST:-localhost}
      MLFLOW_SERVER_CORS_ALLOWED_ORIGINS: https://${MLFLOW_PUBLIC_HOST:-localhost}
      MLFLOW_ENABLE_AI_GATEWAY: "false"
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["127.0.0.1:${MLFLOW_PORT:-5000}:5000"]
    volumes:
      - artifacts:/var/lib/firedamp
      - ./mlflow-logins.ini:/etc/firedamp/mlflow-logins.ini:ro
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:5000/health').raise_for_status()"]

  # Both servers are named, so `up` starts none and only runs what falls due.
  worker:
    <<: *firedamp
    command: firedamp up ${SITES:-}
    working_dir: /srv/sites
    stop_grace_period: 1m
    environment:
      <<: *no-telemetry
      FIREDAMP_HOME: /var/lib/firedamp/home
      FIREDAMP_DASK: ${FIREDAMP_DASK:-}
      # A container's clock is in UTC. This holds for the sites whose files name no zone.
      TZ: ${TZ:-UTC}
      FIREDAMP_WEBHOOK: ${FIREDAMP_WEBHOOK:-}
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: firedamp:${PREFECT_PASSWORD:?set it in docker/.env}
      MLFLOW_TRACKING_URI: http://mlflow:5000
      MLFLOW_TRACKING_USERNAME: firedamp
      MLFLOW_TRACKING_PASSWORD: ${MLFLOW_PASSWORD:?set it in docker/.env}
    networks: [default, dask]
    volumes:
      - worker:/var/lib/firedamp
      - ${SITES_FOLDER:?set it in docker/.env}:/srv/sites:ro
    depends_on:
      prefect: {condition: service_healthy}
      mlflow: {condition: service_healthy}
    healthcheck:
      <<: *patience
      # `up` touches a file for each site every few seconds.
      test: [CMD, sh, -c, "find /var/lib/firedamp/home/served -type f -mmin -2 | grep -q ."]

  # Dask has no login and runs whatever it is sent, so it has a closed network and no ports.
  dask-scheduler:
    <<: *firedamp
    profiles: [dask]
    command: >-
      dask scheduler --host 0.0.0.0 --port 8786 --no-dashboard --dashboard-address 127.0.0.1:8787
    environment: *no-telemetry
    networks: [dask]
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8787/health').raise_for_status()"]

  dask-worker:
    <<: *firedamp
    profiles: [dask]
    deploy:
      replicas: ${DASK_WORKERS:-2}
    # By default a worker with one thread is killed once it uses more than one core's share of memory.
    command: >-
      dask worker tcp://dask-scheduler:8786 --interface eth0 --nthreads 1
      --memory-limit 0 --no-dashboard --dashboard-address 127.0.0.1:8788
    environment: *no-telemetry
    networks: [dask]
    depends_on:
      dask-scheduler: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8788/health').raise_for_status()"]

networks:
  database: {internal: true}
  dask: {internal: true}

volumes:
  postgres:
  artifacts:
  worker:
