# Debian's programs, for the tests that need a real one.

install_packages() {
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "$@" >/dev/null
}

# Starts a scratch server on 127.0.0.1, which stops with the shell, and sets TAGLORE_POSTGRES.
start_postgres() {
  local bin port as_owner=""
  bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
  port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  cluster=$(mktemp -d)
  if [ "$(id -u)" = 0 ]; then # as whom it refuses to run
    chown postgres "$cluster"
    as_owner="runuser -u postgres --"
  fi
  pg_ctl="$as_owner env -C $cluster $bin/pg_ctl --pgdata data --silent"
  $pg_ctl init -o "--auth trust --username taglore --encoding UTF8 --locale C --no-sync"
  $pg_ctl start --log log -o "-h 127.0.0.1 -p $port -k ''"
  trap '$pg_ctl stop --mode immediate; rm -rf "$cluster"' EXIT
  export TAGLORE_POSTGRES="postgresql://taglore@127.0.0.1:$port/postgres"
}
