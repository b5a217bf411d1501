labels:
  h200: [h200-lab_0]
