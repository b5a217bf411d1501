# shellcheck shell=bash
# Samples GPU power once a second into $POWER_DIR/gpu_metrics.csv. With neither vendor's program, the job goes on.

NVIDIA_QUERY=timestamp,index,power.draw,temperature.gpu,clocks.current.sm,clocks.current.memory,utilization.gpu,utilization.memory
POWER_DIR=.
SAMPLER_PID=""

start_power_sampler() {
    # A GPU that merely stands in the machine has no part in a CPU's result.
    [[ "${RUNNER_TYPE#cluster:}" != cpu* ]] || return 0
    if command -v nvidia-smi >/dev/null; then
        # Its times name no zone. UTC has no summer time that could begin in mid-job.
        echo +0000 >"$POWER_DIR/gpu_metrics_timezone_offset.txt"
        in_background env TZ=UTC nvidia-smi --query-gpu="$NVIDIA_QUERY" --format=csv --loop=1 \
            ${CUDA_VISIBLE_DEVICES:+--id="$CUDA_VISIBLE_DEVICES"} >"$POWER_DIR/gpu_metrics.csv" 2>power.log
    elif command -v amd-smi >/dev/null; then
        amd-smi static --json >"$POWER_DIR/gpu_metrics_identity.json" 2>power.log || true
        amd-smi metric -E --csv >"$POWER_DIR/gpu_metrics_energy_start.csv" 2>>power.log || true
        in_background watch_amd_gpus >"$POWER_DIR/gpu_metrics.csv" 2>>power.log
    else
        return 0
    fi
    SAMPLER_PID=$!
}

# amd-smi is a Python program, and prints a few words before its header.
watch_amd_gpus() {
    PYTHONUNBUFFERED=1 amd-smi metric -p -c -t -u -w 1 --csv | sed --unbuffered --quiet '/^timestamp,/,$p'
}

stop_power_sampler() {
    [[ -n "$SAMPLER_PID" ]] || return 0
    # Energy is interpolated, so each GPU needs a sample after the end. amd-smi rounds its times down.
    sleep 3
    kill -TERM -- "-$SAMPLER_PID" 2>/dev/null || true
    wait "$SAMPLER_PID" 2>/dev/null || true
    SAMPLER_PID=""
    if [[ -e "$POWER_DIR/gpu_metrics_energy_start.csv" ]]; then
        amd-smi metric -E --csv >"$POWER_DIR/gpu_metrics_energy_end.csv" 2>>power.log || true
    fi
}
