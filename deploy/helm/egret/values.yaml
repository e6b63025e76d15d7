# docs/kubernetes.md explains these. No value is a secret: those come from Secrets that exist already.

image:
  repository: "" # Required: where you pushed the image of deploy/Dockerfile.
  tag: "" # By default the chart's appVersion.
  digest: "" # Wins over the tag.
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 3

fleet:
  database: # The connection string of a role that has been granted `gateway`.
    secret: "" # Required.
    key: url
  keyFile: # From `egret fleet keygen`.
    secret: "" # Required.
    key: fleet.key
  maxSilence: 30s

# Required: the text of each agent's policy, by the agent's name. The chart adds `name` and `fleet`.
policies: {}
# What policies refer to, such as `include` and `ca_file`. Each is at /files/NAME.
files: {}
# The names of Secrets that hold credentials. A policy reads one with `source: file:/secrets/NAME/KEY`.
secrets: []

networkPolicy:
  enabled: true
  # These pods can reach the gateway's proxy port and nothing else, not even DNS. Nothing can reach them.
  # An entry may have `egress` and `ingress`, which are more rules for its NetworkPolicy.
  agents:
    - namespace: "" # The release's own. Any other must exist.
      podSelector: # With {}, every pod of another namespace.
        matchLabels: {egret/agent: "true"}
  # NetworkPolicy peers that may reach the admin port, for /metrics.
  scrapers: []
  # Egress rules for the gateway itself. With none, it is not restricted.
  gatewayEgress: []

service:
  clusterIP: "" # Agents know the gateway by this. Fix it, and it outlasts a reinstall.
  annotations: {}
ports:
  proxy: 3128
  admin: 9090

state:
  persistent: true # With false, what a replica has not shipped is lost with its pod.
  size: 10Gi
  storageClass: null # The cluster's default.

# Runs `egret audit prune` beside each replica. The fleet's database keeps its own copy.
prune:
  enabled: true
  before: 7d
  maxSize: 4GiB # Keep it well under state.size.
  everySeconds: 900
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 256Mi}

threads: 2 # egret would otherwise start one for each of the node's cores.
agentMemory: 256MiB # For each agent. Together they should fit in the memory limit.
resources:
  requests: {cpu: 500m, memory: 256Mi}
  limits: {memory: 1Gi}

shutdown:
  delaySeconds: 5 # A replica still takes connections while the nodes learn that it is leaving.
  drainSeconds: 120 # Then requests have this long to finish. A model's reply can take minutes.
maxUnavailable: 1 # The disruption budget.

auditStdout: false # Copies the log's lines to the container's output.

fullnameOverride: ""
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532 # Lets egret read the Secrets, and make its folder on the volume.
  fsGroupChangePolicy: OnRootMismatch # `Always` would open the state's files to the group at each start.
  seccompProfile: {type: RuntimeDefault}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: [] # With none, replicas are spread over nodes and zones where they can be.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
