# An agent whose only way out is egret. Save the key, then start both:
#
#   mkdir -m 700 secrets && (umask 022; cat > secrets/anthropic_api_key)
#   docker compose up -d --build
#
# docs/compose.md explains this file. Set EGRET_NET to use another /24 than 10.213.53.
services:
  agent:
    image: ${AGENT_IMAGE:-node:22}
    entrypoint: [/run/egret/with-env] # Sets the proxy, the CA bundle and the phantoms.
    command: [sh]
    stdin_open: true
    tty: true
    stop_signal: SIGHUP # An interactive shell ignores SIGTERM.
    working_dir: /work
    volumes:
      - egret-client:/run/egret:ro
      - work:/work # Never a folder that holds this file, policy/ or secrets/.
    networks: [egret-inside]
    dns: ["${EGRET_NET:-10.213.53}.2"] # Without this, an older engine forwards the agent's queries.
    depends_on:
      egret: {condition: service_healthy}
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  egret:
    image: ${EGRET_IMAGE:-egret}
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    command:
      - serve
      - --config=/policy
      - --export=/export
      - --listen=${EGRET_NET:-10.213.53}.2:3128
      - --transparent=${EGRET_NET:-10.213.53}.2
      - --no-proxy-auth # Whatever is on the inside network is the agent.
    networks:
      egret-inside:
        ipv4_address: ${EGRET_NET:-10.213.53}.2
      egret-outside:
    volumes:
      # The folder, since a mounted file stays behind when an editor replaces it.
      - ./policy:/policy:ro
      - egret-state:/state # The CA's key, the phantoms' key and the log.
      - egret-client:/export/agent
    secrets: [anthropic_api_key]
    healthcheck:
      test: [CMD, egret, health]
      interval: 2s
      timeout: 5s
      retries: 10
    restart: unless-stopped
    stop_grace_period: 40s # Open requests get 30 seconds, and then the log is sealed.
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    sysctls:
      net.ipv4.ip_forward: 0 # It is on both networks, and must not be a router between them.
      net.ipv4.conf.all.arp_ignore: 1 # One network's listeners do not answer on another.
      net.ipv4.ip_unprivileged_port_start: 0

  # `docker compose run --rm egret-doctor` looks at the agent's own interfaces and routes.
  egret-doctor:
    image: ${EGRET_IMAGE:-egret}
    command: [doctor, --routes]
    network_mode: service:agent
    profiles: [egret-doctor]

networks:
  egret-inside:
    internal: true
    driver_opts:
      # Otherwise the host has an address here, and the agent can reach the host's servers.
      com.docker.network.bridge.inhibit_ipv4: "true"
      com.docker.network.container_iface_prefix: egret # For `egret doctor`.
    ipam:
      config:
        - subnet: ${EGRET_NET:-10.213.53}.0/24
          ip_range: ${EGRET_NET:-10.213.53}.128/25 # No other container is given egret's address.
          gateway: ${EGRET_NET:-10.213.53}.1
  egret-outside:

volumes:
  egret-state:
  egret-client:
  work:

secrets:
  anthropic_api_key:
    file: ./secrets/anthropic_api_key
