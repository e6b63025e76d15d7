summary: Clone, fetch, download and read the REST and GraphQL APIs on GitHub; never push
allow:
  - POST github.com/*/*/git-upload-pack
  - host: github.com
    methods: [GET]
    paths:
      - /*/*/info/refs
      - /*/*/archive/**
      - /*/*/raw/**
      - /*/*/releases/latest/**
      - /*/*/releases/download/**
  - graphql: api.github.com/graphql
    queries: ["*"]
  - host: api.github.com
    methods: [GET]
    paths: [/, /repos/**, /repositories/**, /search/*, /user, /rate_limit]
  - GET codeload.github.com
  - GET raw.githubusercontent.com
  - GET objects.githubusercontent.com
  - GET release-assets.githubusercontent.com
credential:
  hosts: [github.com, api.github.com, codeload.github.com, raw.githubusercontent.com]
  in: [header:Authorization]
