-- Run once, on an empty volume. Each set of migrations has a database of its own, as they clash.
\getenv prefect_password PREFECT_DATABASE_PASSWORD
\getenv mlflow_password MLFLOW_DATABASE_PASSWORD

CREATE ROLE prefect LOGIN PASSWORD :'prefect_password';
CREATE ROLE mlflow LOGIN PASSWORD :'mlflow_password';

CREATE DATABASE prefect OWNER prefect;
CREATE DATABASE mlflow OWNER mlflow;
CREATE DATABASE mlflow_logins OWNER mlflow;
REVOKE ALL ON DATABASE prefect, mlflow, mlflow_logins FROM PUBLIC;
