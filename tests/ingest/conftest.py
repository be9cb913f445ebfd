from webhooks import start_webhook as start_webhook
