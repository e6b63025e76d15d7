summary: OpenAI's responses, chat and embeddings, without files or batches
allow:
  - POST,WEBSOCKET api.openai.com/v1/responses
  - POST api.openai.com/v1/responses/compact
  - POST api.openai.com/v1/responses/input_tokens
  - POST api.openai.com/v1/alpha/search  # Only with `provider_tools: [web_search]`.
  - POST api.openai.com/v1/chat/completions
  - POST api.openai.com/v1/embeddings
  - GET api.openai.com/v1/models
  - GET api.openai.com/v1/models/*
credential:
  hosts: [api.openai.com]
  in: [header:Authorization]
