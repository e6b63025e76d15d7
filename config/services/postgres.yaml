# An empty cluster that trusts whoever is inside. It is thrown away, so nothing waits for a disk.
run: |
  if [ "$(id -u)" = 0 ]; then
    echo "PostgreSQL refuses to run as root; run egret as an ordinary user"
    exit 1
  fi
  if ! command -v initdb >/dev/null; then
    for folder in /usr/local/pgsql/bin /usr/pgsql-*/bin /usr/libexec/postgresql* \
      /usr/lib/postgresql/?.?/bin /usr/lib/postgresql/??/bin; do
      [ -x "$folder/initdb" ] && PATH=$folder:$PATH
    done
  fi
  if ! command -v initdb >/dev/null; then
    echo "PostgreSQL's server is not installed in the sandbox: there is no initdb"
    exit 127
  fi
  initdb --pgdata="$SERVICE_DIR/data" --username=postgres --auth=trust --encoding=UTF8 \
    --no-locale --no-sync >/dev/null || exit
  exec postgres -D "$SERVICE_DIR/data" -h 127.0.0.1 -p "$SERVICE_PORT" -k "$SERVICE_DIR" -F
# The port opens before queries are taken. This line is what pg_ctl waits for.
ready: |
  while read -r line; do [ "$line" = ready ] && exit; done <"$SERVICE_DIR/data/postmaster.pid"
  exit 1
port: 5432
exports:
  PGHOST: 127.0.0.1
  PGPORT: "{port}"
  PGUSER: postgres
  PGDATABASE: postgres
  DATABASE_URL: postgresql://postgres@127.0.0.1:{port}/postgres
