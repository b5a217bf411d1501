names:
  models: { sample: Sample model }
reuse:
  ingest: { repository: "{repository}", workflows: [ingest.yml] }
