# The guard in one container and the agent in another. They share a network and the samples, so the
# agent can reach neither the policy, the tokens, the log nor the project. See docs/deploy.md.
name: ghidra-guard

services:
  guard:
    build: ..
    environment:
      GHIDRA_GUARD_HEAP_MB: ${GHIDRA_GUARD_HEAP_MB:-4096}
      GHMCP_ALLOWED_HOSTS: guard,${GHMCP_ALLOWED_HOSTS:-}
      XDG_CONFIG_HOME: /config
    ports:
      - 127.0.0.1:1351:1351
    volumes:
      - data:/data
      - ./config:/config/ghidra-guard:ro
      - ./samples:/samples:ro
    # Ghidra runs its native programs from a scratch folder.
    tmpfs:
      - /tmp:exec,mode=1777
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    init: true
    stop_grace_period: 1m
    restart: unless-stopped

  agent:
    profiles: [agent]
    image: ${AGENT_IMAGE:-debian:bookworm-slim}
    # The owner of ./samples. Without capabilities, not even root could write another's folder.
    user: ${AGENT_USER:-1000:1000}
    environment:
      GHIDRA_MCP_URL: http://guard:1351/mcp
      GHIDRA_MCP_TOKEN: ${AGENT_TOKEN:-}
    # At the guard's path, so that a file has one name for both.
    volumes:
      - ./samples:/samples
    working_dir: /samples
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      guard:
        condition: service_healthy

volumes:
  data:
