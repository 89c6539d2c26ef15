// What the gpu pack records of jobs, pods and cards.
import type { Pack } from "../shared/pack-help";
import type { Quantity } from "../shared/readings";

export const GPU_PACK: Pack = {
  name: "gpu",
  title: "No GPU series in this time range",
  source: "dcgm-exporter or nvidia-smi",
  selector:
    '{__name__=~"DCGM_FI_DEV_GPU_(UTIL|TEMP).*|nvidia_smi_(utilization|temperature)_gpu.*"}',
  target: "gpu-node:9400",
};

/** Where the pack's warning begins, unless it is told otherwise. */
export const HOT_CELSIUS = 85;

export const GPUS: Quantity = { name: "gpus_allocated", title: "GPUs" };
export const IDLE: Quantity = {
  name: "gpus_idle",
  title: "Idle",
  tone: (count) => (count > 0 ? "warning" : undefined),
};
export const USE: Quantity = { name: "gpu_utilization_percent", title: "GPU use", short: "Use" };
export const GPU_MEMORY: Quantity = {
  name: "gpu_memory_percent",
  title: "GPU memory",
  short: "Memory",
};
export const SM: Quantity = { name: "sm_active_percent", title: "SM activity", short: "SM" };
export const POWER: Quantity = { name: "power_watts", title: "Power" };
export const TEMPERATURE: Quantity = {
  name: "temperature_celsius",
  title: "Temperature",
  tone: (celsius) => (celsius >= HOT_CELSIUS ? "critical" : undefined),
};
export const HEALTH: Quantity = {
  name: "health_percent",
  title: "Health",
  tone: (percent) => (percent < 100 ? "critical" : undefined),
};
export const CPU: Quantity = { name: "cpu_percent", title: "CPU" };
export const MEMORY: Quantity = { name: "memory_percent", title: "Memory" };

export const namesOf = (quantities: readonly Quantity[]): string[] =>
  quantities.map(({ name }) => name);
