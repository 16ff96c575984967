# Serves the page. docs/hub.md has the options.
#
#   docker build -t fundus-demo .
#   docker run -p 127.0.0.1:7860:7860 -e FUNDUS_DEMO_MODEL=you/fundus -e HF_TOKEN fundus-demo
FROM python:3.14-slim

WORKDIR /app
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt
COPY LICENSE app.py ./
COPY fundus_demo fundus_demo

# The cache is made here, so that a volume mounted on it belongs to the user.
RUN useradd --create-home fundus && install -d -o fundus /home/fundus/.cache
USER fundus
ENV GRADIO_SERVER_NAME=0.0.0.0 PYTHONUNBUFFERED=1
EXPOSE 7860
# It pulls FUNDUS_DEMO_MODEL as it starts. Without that, it serves the bundled model.
ENTRYPOINT ["python", "app.py"]
