global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The alerts and the dashboard look for this job name.
  - job_name: skillyard
    authorization:
      # Holds what "skillyard token create --user prometheus --role metrics" prints.
      credentials_file: skillyard.token
    static_configs:
      - targets: ["127.0.0.1:3001"]
