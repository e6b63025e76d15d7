# An empty server that saves nothing. Some distributions have Valkey in its place.
run: |
  for server in redis-server valkey-server; do
    command -v "$server" >/dev/null &&
      exec "$server" --bind 127.0.0.1 --port "$SERVICE_PORT" --dir "$SERVICE_DIR" --save ""
  done
  echo "Redis is not installed in the sandbox: there is no redis-server on PATH"
  exit 127
port: 6379
exports:
  REDIS_URL: redis://127.0.0.1:{port}
