repo:
  namespace: nimc
  api: v2.0
