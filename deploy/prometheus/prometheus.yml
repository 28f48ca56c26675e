# prometheus --config.file=deploy/prometheus/prometheus.yml
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  # A scrape reads held state. It never runs a probe, so its interval changes no verdict.
  - job_name: probe-agent
    static_configs:
      - targets: ["127.0.0.1:9911"]
