"""Four changes to ultralytics, made on import."""

import torch
import ultralytics
import ultralytics.engine.trainer
import ultralytics.utils.callbacks
from PIL import Image

# Ultralytics replaces it with one that answers any unreadable file by importing a HEIC plug-in.
Image.open = ultralytics.utils.patches._image_open
# Its switch in the environment comes too late if the caller imported ultralytics first.
ultralytics.nn.tasks.SAFE_LOAD = True
# Its own refuses bfloat16 on a CPU.
ultralytics.engine.trainer.autocast = lambda enabled, device: torch.autocast(device, torch.bfloat16, bool(enabled))
# Its experiment trackers would upload pictures of the training batches.
ultralytics.utils.callbacks.add_integration_callbacks = lambda instance: None
