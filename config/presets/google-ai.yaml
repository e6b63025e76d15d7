summary: The Gemini API's generation and embeddings, without files, caches or tuning
allow:
  - host: generativelanguage.googleapis.com
    methods: [POST]
    paths:
      - /v1*/models/*:generateContent
      - /v1*/models/*:streamGenerateContent
      - /v1*/models/*:countTokens
      - /v1*/models/*:embedContent
      - /v1*/models/*:batchEmbedContents
      - /v1*/interactions
      - /v1*/openai/chat/completions
      - /v1*/openai/embeddings
  - GET generativelanguage.googleapis.com/v1*/models
  - GET generativelanguage.googleapis.com/v1*/models/*
credential:
  hosts: [generativelanguage.googleapis.com]
  in: [header:X-Goog-Api-Key, header:Authorization]
  key_queries: [key, $key]
