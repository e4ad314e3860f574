format: 1
name: support-desk
description: Refunds and ticket routing for a shop that sells outdoor gear
timeZone: Europe/Helsinki
ai: model  # answers the `ai` clauses of live executions

connections:
  shop:
    type: http
    url: ${SHOP_URL}
    headers: {Authorization: "Bearer ${SHOP_TOKEN}"}
  # The scripted and recorded cases need no model. To chat, or to execute a refund that has a
  # message, set MODEL_URL and MODEL_NAME, and MODEL_KEY if the server wants one.
  model: {type: openai, url: "${MODEL_URL}", model: "${MODEL_NAME:-gpt-4.1-mini}", key: "${MODEL_KEY:-}"}
