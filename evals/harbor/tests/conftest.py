import os
import sys
from pathlib import Path

# Harbor would report each job to its makers, and LiteLLM would fetch a price list when it is imported.
os.environ.update(HARBOR_TELEMETRY="0", LITELLM_LOCAL_MODEL_COST_MAP="True")
sys.path.insert(0, str(Path(__file__).parents[1]))
