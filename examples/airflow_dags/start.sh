#!/usr/bin/env bash
# Runs these Dags in a scratch Airflow on loopback, until Ctrl-C. PORT names another port than 8080.
set -euo pipefail

AIRFLOW_HOME="$(mktemp -d -t runbook-airflow.XXXXXX)"
AIRFLOW__CORE__DAGS_FOLDER="$(cd "$(dirname "$0")" && pwd)"
export AIRFLOW_HOME AIRFLOW__CORE__DAGS_FOLDER
export RUNBOOK_LEDGER="$AIRFLOW_HOME/ledger.db"
export AIRFLOW__API__HOST=127.0.0.1 AIRFLOW__API__PORT="${PORT:-8080}"
export AIRFLOW__API__BASE_URL="http://127.0.0.1:$AIRFLOW__API__PORT"
export AIRFLOW__CORE__LOAD_EXAMPLES=False AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION=False AIRFLOW__CORE__PARALLELISM=4

password="$(python -c 'import secrets; print(secrets.token_urlsafe(12))')"
export AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE="$AIRFLOW_HOME/passwords.json"
echo "{\"admin\": \"$password\"}" > "$AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE"

echo "Setting up Airflow in $AIRFLOW_HOME, where its logs, the ledger and the exported files will be."
airflow db migrate > "$AIRFLOW_HOME/migrate.log" 2>&1 || { cat "$AIRFLOW_HOME/migrate.log"; exit 1; }

trap 'kill $(jobs -p) 2> /dev/null; wait' EXIT
airflow api-server > "$AIRFLOW_HOME/api-server.log" 2>&1 &
airflow dag-processor > "$AIRFLOW_HOME/dag-processor.log" 2>&1 &
airflow scheduler --skip-serve-logs > "$AIRFLOW_HOME/scheduler.log" 2>&1 &

echo "In half a minute, open $AIRFLOW__API__BASE_URL and log in as admin with the password $password"
wait -n || true
echo "A part of Airflow has stopped. See its log in $AIRFLOW_HOME." >&2
exit 1
