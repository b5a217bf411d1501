# shellcheck shell=bash
# Submitting, following and cancelling a Slurm job.

require sbatch "Run this on a login node, or: sudo apt-get install slurm-client"

# Sets SQUASH_FILE to the config's image in the form that pyxis starts.
import_image() {
    SQUASH_FILE="$IMAGE_CACHE/image.sqsh"
    [[ -f "$SQUASH_FILE" ]] && return
    require enroot "Install NVIDIA's enroot and pyxis packages, or set SWEEP_CONTAINER=false."
    step "First use: importing $IMAGE"
    mkdir -p "$IMAGE_CACHE"
    enroot import --output image.sqsh "docker://$IMAGE" || fail "$IMAGE could not be imported."
    # Two steps, so that another job never finds half a file.
    mv image.sqsh "$SQUASH_FILE.$$"
    mv "$SQUASH_FILE.$$" "$SQUASH_FILE"
}

# submit COMMAND...: COMMAND prints a job's id. The job is cancelled if the launcher ends first.
submit() {
    trap cancel_job EXIT
    # A signal in the middle of this would leave a job whose id nobody knows.
    (trap '' HUP INT TERM && "$@" >job_id 2>submit.log) ||
        fail "The job was not accepted: $(tr '\n' ' ' <submit.log | tail -c 400)"
}

job_id() { cut -d';' -f1 job_id; }

# Prints, say, `PENDING (Resources)`. A controller that is too busy to answer has not lost the job.
job_state() {
    local reply
    if reply=$(squeue --noheader --states all --jobs "$(job_id)" --format '%T (%r)' 2>&1); then
        echo "${reply% (None)}"
    elif [[ "$reply" != *"Invalid job id"* ]]; then
        echo UNREACHABLE
    fi
}

has_ended() { [[ "$1" =~ ^($|COMPLETED|FAILED|CANCELLED|TIMEOUT|OUT_OF|NODE_FAIL|BOOT_FAIL|DEADLINE|PREEMPTED) ]]; }

# follow_job LOG: shows the log as it grows, and fails unless the job completes.
follow_job() {
    local state=SUBMITTED latest
    mkdir -p "$(dirname "$1")"
    touch "$1"
    until has_ended "$state"; do
        sleep "${SWEEP_POLL_SECONDS:-2}"
        latest=$(job_state)
        cat
        [[ "$latest" == "$state" ]] || step "Slurm job $(job_id): $latest"
        state="$latest"
    done <"$1"
    trap - EXIT
    [[ "$state" == COMPLETED* ]] || fail "Slurm job $(job_id) ended as ${state:-unknown}."
}

cancel_job() {
    trap '' HUP INT TERM
    [[ -s job_id ]] || return 0
    step "Cancelling Slurm job $(job_id)"
    scancel "$(job_id)"
    until has_ended "$(job_state)"; do sleep 0.5; done
}
