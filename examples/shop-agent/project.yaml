format: 1
name: shop-agent
description: An ordinary pydantic-ai agent, tested from recordings

connections:
  # Its Python needs: pip install "pydantic-ai-slim[openai]==2.85.0"
  shop:
    type: python
    agent: shop:agent
    path: src
    python: ${AGENT_PYTHON:-python3}
    model: model
  # A replay needs none of these. To chat or to record, set MODEL_URL, and perhaps the others.
  model: {type: openai, url: "${MODEL_URL}", model: "${MODEL_NAME:-}", key: "${MODEL_KEY:-}"}
