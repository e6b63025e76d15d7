complete --command egret-service --no-files --wraps egret
