summary: Clone, fetch, download and read code, issues and merge requests on GitLab; never push
allow:
  # With ** for the groups, this would also match routes that end in a name of the caller's choice,
  # such as the one that creates a file.
  - host: gitlab.com
    methods: [POST]
    paths:
      - /*/*.git/git-upload-pack
      - /*/*/*.git/git-upload-pack
      - /*/*/*/*.git/git-upload-pack
  # Each part of the API is named, because others return a project's CI variables and tokens.
  - host: gitlab.com
    methods: [GET]
    paths:
      - /**/info/refs
      - /**/-/archive/**
      - /**/-/raw/**
      - /api/v4/user
      - /api/v4/projects/**/repository/**
      - /api/v4/projects/**/issues/**
      - /api/v4/projects/**/merge_requests/**
      - /api/v4/projects/**/releases/**
credential:
  hosts: [gitlab.com]
  in: [header:Private-Token, header:Authorization]
  key_queries: [private_token, job_token, bearer_token]
