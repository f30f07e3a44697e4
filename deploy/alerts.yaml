# Prometheus alert rules for a scrape job named "cairn".
groups:
  - name: cairn
    rules:
      - alert: CairnDown
        expr: up{job="cairn"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Cairn on {{ $labels.instance }} does not answer."}
      - alert: CairnDiskFull
        expr: cairn_disk_full == 1
        labels: {severity: critical}
        annotations: {summary: "Cairn on {{ $labels.instance }} refuses writes that add data. Free some disk space."}
      - alert: CairnDiskFilling
        expr: predict_linear(cairn_disk_free_bytes[1h], 6 * 3600) < cairn_disk_reserve_bytes
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "At this rate the disk of {{ $labels.instance }} is full within six hours."}
      - alert: CairnDataDamaged
        expr: cairn_corruptions_total > 0
        labels: {severity: critical}
        annotations: {summary: "Cairn on {{ $labels.instance }} has met a damaged file. Its log names it."}
      - alert: CairnWritesSlowed
        expr: cairn_write_delay_seconds > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Compaction on {{ $labels.instance }} is not keeping up with writes."}
      - alert: CairnOverMemoryBudget
        expr: process_resident_memory_bytes{job="cairn"} > 1.25 * cairn_memory_budget_bytes
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Cairn on {{ $labels.instance }} uses more memory than maxmemory allows for."}
      - alert: CairnNearMaxClients
        expr: cairn_connected_clients > 0.9 * cairn_max_clients
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Cairn on {{ $labels.instance }} is close to maxclients."}
