"""Names that are markup, script or terminal codes, and must stay text."""

HOSTILE_RUN = "<img src=x onerror=window.ran=1>\x1b[31m'\"$title 模型"
HOSTILE_METRIC = "</script><script>window.ran=1</script>'"
HOSTILE_SETTING = "<b onmouseover=window.ran=1>__proto__</b>"
