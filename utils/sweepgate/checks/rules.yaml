# The findings that no function under `@rule` or `@review_rule` describes, in the groups of docs/rules.md.
# The first severity is the usual one. The groups `validate` and `review` are filled from the registry.

validate:
  title: Every change
  about: >-
    `validate` and the gate apply these rules to every change.

changelog:
  title: The changelog
  about: >-
    `validate` and the gate apply these rules, and so do the tasks that edit or merge the changelog.
  rules:
    changelog-conflict:
      severity: [error]
      reason: There is no conflict to resolve, or the PR has nothing left to add.
      remedy: Keep main's file.
    changelog-cut-text:
      severity: [warning]
      reason: >-
        YAML cuts an unquoted description at ` #`.
      remedy: Quote the line.
    changelog-edited:
      severity: [error]
      reason: An old entry or comment is edited or moved.
      remedy: Restore it, and append a new entry.
    changelog-layout:
      severity: [error, warning, note]
      reason: >-
        CRLF, a byte order mark, a tab, an indent or a missing final newline breaks the next append. A slip
        in the empty lines only warns.
      remedy: Run `validate --fix`.
    changelog-link:
      severity: [error, warning, note]
      reason: >-
        The link is not this PR's URL, or is still a placeholder after the merge. One that looks copied only
        warns.
      remedy: Write the URL, or `XXX` in an open PR.
    changelog-position:
      severity: [error]
      reason: A new entry is not at the end of the file.
      remedy: Run `validate --fix`.
    changelog-removed:
      severity: [error, warning]
      reason: Old entries are removed, but their results stay published. A pure revert only warns.
      remedy: Keep a revert in a PR of its own.
    changelog-repair:
      severity: [warning]
      reason: A repaired entry plans no sweep.
      remedy: Append it again if its sweep never ran.
    changelog-repeat:
      severity: [warning]
      reason: The same entry is appended twice.
      remedy: Remove one.
    changelog-schema:
      severity: [error, warning]
      reason: >-
        A new entry breaks the [format](formats.md#the-changelog). An unusual order of fields only warns.
      remedy: Follow the message.

configs:
  title: Configs and the plan
  about: >-
    `validate` and the gate apply these rules, and so does every task that expands configs into jobs.
  rules:
    bucket-too-large:
      severity: [error]
      reason: GitHub runs at most 256 jobs from one matrix.
      remedy: Split the PR, or set `matrix.split-buckets`.
    config-schema:
      severity: [error]
      reason: >-
        A config breaks the [schema](formats.md#master-configs), so a field would be ignored or a job would
        fail.
      remedy: Follow the message; a typo comes with the nearest name.
    empty-selection:
      severity: [error]
      reason: An entry or a filter selects no job.
      remedy: Use one of the values on offer.
    invented-points:
      severity: [warning]
      reason: A limit or step size gives a concurrency that the config does not list.
      remedy: Use limits among its concurrencies.
    no-eval:
      severity: [warning]
      reason: A similar config in the same selection takes this one's evals.
      remedy: Give it an entry of its own.
    not-edited:
      severity: [warning, note]
      reason: A task that edits configs left something that may need the same edit.
      remedy: Look at the place that it names.
    priority-policy:
      severity: [error]
      reason: The queue policy, or a criterion given for it, is not understood.
      remedy: Follow the message.
    recipe-not-found:
      severity: [warning]
      reason: >-
        `CONFIG_FILE` names no file here; a launcher may clone it from elsewhere.
      remedy: Correct the path, or add the recipe.
    recipe-reference:
      severity: [error]
      reason: >-
        `srt-recipe` does not lead to exactly one variant that the launcher would accept.
      remedy: Correct the file's name or the selector, or add a variant for the point.
    retired-config:
      severity: [error]
      reason: A `retired` entry names a config that the base lacks, or that the change keeps.
      remedy: Name only the configs that the change removes.
    misplaced-file:
      severity: [error]
      reason: >-
        The benchmark tree is in a folder, and the change puts a changelog, config, script or recipe at the root,
        where nothing reads it. A branch from before the move does that.
      remedy: Make the edit inside the folder.
    runners-schema:
      severity: [error, warning]
      reason: >-
        `runners.yaml` is not labels with their hardware or clusters, or a node is not in exactly one cluster.
      remedy: Follow the message.
    settings:
      severity: [error, warning]
      reason: >-
        `configs/sweepgate.yaml` has an unknown or mistyped setting.
      remedy: Compare it with [the defaults](settings.md).
    shared-recipe:
      severity: [error]
      reason: >-
        `bump` would change a recipe that a config uses which was not named.
      remedy: Name that config too, or give one of them a copy of the recipe.
    thresholds:
      severity: [error, warning]
      reason: >-
        The thresholds file is malformed or misspells a task. A task without a threshold, or a model that no
        config has, warns.
      remedy: Correct the file at the line given.
    twin-points:
      severity: [warning]
      reason: One point would be measured twice.
      remedy: Keep it once.
    uncommitted-config:
      severity: [warning]
      reason: The plan script is using configs that are not in the named head.
      remedy: Commit them, or use `plan`.
    unknown-config:
      severity: [error]
      reason: A key or pattern names no config.
      remedy: Use the suggested key.
    unknown-runner:
      severity: [warning, error]
      reason: >-
        No known node carries the label, so jobs may wait forever. As a filter, such a label is an error.
      remedy: Correct it, or add it to `runners.yaml`.
    unserved-sequence:
      severity: [error]
      reason: The workflow starts no job for this isl/osl.
      remedy: Use a listed pair, or add it to `matrix.sequences`.
    video-not-checked:
      severity: [warning]
      reason: Video jobs are planned, but no task reads their results.
      remedy: Look at the sweep's own check of them.

review:
  title: Review
  about: >-
    `review`, `validate` and the gate apply these rules. In `validate`, one that a sign-off may excuse only
    warns; see [review](review.md).

signoff:
  title: Sign-off
  about: >-
    `signoff` applies these rules beside those of review; see [sign-off](signoff.md).
  rules:
    checklist:
      severity: [error, human]
      reason: A box of the current template is missing, or unticked without a reason (check 5).
      remedy: Copy the current template, and explain what is unmet.
    codeowner:
      severity: [error, human]
      reason: The signer does not own the changed paths (check 0).
      remedy: Ask an owner with write access to sign.
    eval-image:
      severity: [error, human]
      reason: The sweep used another image than the PR now pins (check 2).
      remedy: Sweep the PR again.
    green-sweep:
      severity: [error, human]
      reason: The PR has no run to reuse, or a planned lane of that run is not green (check 1).
      remedy: Sweep the PR, or run the failed jobs again.
    no-signoff:
      severity: [error]
      reason: The PR has no sign-off.
      remedy: Ask a code owner to post the checklist.
    upstream-recipe:
      severity: [error, human]
      reason: >-
        A single-node recipe is not documented upstream (check 3). If there is a link, a person compares the
        two.
      remedy: Link a merged upstream PR or a published page in the detail section.

sweeps:
  title: Running a sweep
  about: >-
    `sweep` and the jobs of the workflows report these findings.
  rules:
    golden-injection:
      severity: [error]
      reason: The launcher was asked to pin acceptance and cannot, so the job would measure something else.
      remedy: Give `SYNTHETIC_ACCEPTANCE_LENGTH` and a recipe that speculates, or drop the opt-in.
    invalid-power:
      severity: [error]
      reason: The job requires power figures, and its telemetry is missing or cannot be trusted.
      remedy: Look up the reasons in [Power](power.md), mend the sampler, and run the job again.
    server-metrics:
      severity: [warning]
      reason: A replay's export of server metrics is missing, unreadable or of an unknown engine, so its row lacks them.
      remedy: Have the server serve `/metrics`, and name any other address in `AIPERF_SERVER_METRICS_URLS`.
    job-environment:
      severity: [error]
      reason: A variable that describes the job is unset or wrong.
      remedy: Set it in the workflow or launcher.
    job-failed:
      severity: [error]
      reason: >-
        A sweep's job ended without a sound result: its server died or was never ready, requests failed, a
        score was too low, or it timed out.
      remedy: >-
        Read the log that the message names, mend the cause and repeat the command; finished jobs are
        skipped.
    outdated-result:
      severity: [warning, note]
      reason: >-
        A result in `--out` no longer stands, because what its job runs has changed or it is too old.
      remedy: >-
        Nothing is needed if its job was selected, since it runs again. Otherwise sweep that job too.
    sweep-launcher:
      severity: [error]
      reason: A node's name leads to no `runners/launch_<name>.sh`.
      remedy: Write the launcher, or rename the node after one that exists.

results:
  title: A run's results
  about: Every task that opens a run's artifacts applies these rules; see [artifacts](artifacts.md).
  rules:
    aggregate-mismatch:
      severity: [error]
      reason: An aggregate and the jobs' own files differ in rows or values.
      remedy: Run the collecting job again.
    failed-requests:
      severity: [error]
      reason: Too many of a job's requests failed, so its figures describe only the easier ones. It is held back.
      remedy: Look in the server's log for the cause, and run the job again.
    invalid-submission:
      severity: [error]
      reason: aiperf marks the replay as cancelled or as no valid AgentX submission, so its row is not published.
      remedy: "Run the job again without the cause, or give the config `agentx-comparable: false`."
    raw-mismatch:
      severity: [error]
      reason: An agentic row's throughput, counts or latencies are not those of its raw records. It is not published.
      remedy: Make the row again from the records, as [Agentic replays](agentic.md) shows, or run the job again.
    artifacts-expired:
      severity: [error, human]
      reason: GitHub has deleted artifacts that are needed. In a sign-off it needs a person.
      remedy: Run the sweep again.
    artifacts-skipped:
      severity: [warning, note]
      reason: Job artifacts were not fetched, as a large run's aggregate repeats them, or as raw output is over the size limit.
      remedy: To compare them too, download the run and use `--dir`.
    bad-archive:
      severity: [error]
      reason: >-
        An artifact fails its digest, passes a size limit, or has an entry that would leave the folder.
      remedy: Look at what the job uploaded; do not unpack it by hand.
    duplicate-row:
      severity: [error, warning]
      reason: >-
        Two rows are the same point, and nothing says which is newer, so the point is held back. It only warns
        if two multi-node arms plan the point.
      remedy: Keep one of the two artifacts, or name the run on GitHub, which knows the order of its uploads.
    eval-artifact:
      severity: [error]
      reason: An eval has no usable metadata, or a planned eval or one of its concurrencies has no result.
      remedy: Run the eval job again.
    eval-partial:
      severity: [warning, human]
      reason: A score comes from part of the task's samples. In a sign-off it needs a person.
      remedy: Run the eval without a sample limit.
    eval-rerun:
      severity: [note, warning]
      reason: A later run replaces this eval. It warns if the replaced score was too low.
      remedy: Check why the first run differed.
    eval-score:
      severity: [error, human]
      reason: >-
        A score is missing, outside 0 to 1, or below its threshold. In a sign-off, one that cannot be judged
        needs a person.
      remedy: Find the loss of accuracy, and sweep again.
    missing-artifact:
      severity: [error, warning]
      reason: >-
        Run statistics, the eval aggregate or an agentic job's raw output is absent. A missing benchmark
        aggregate warns.
      remedy: Download the whole run, or run the job again.
    missing-point:
      severity: [error]
      reason: A planned point has no row.
      remedy: Run the sweep's failed jobs again.
    no-results:
      severity: [error]
      reason: The folder has no rows; the message says what it holds instead.
      remedy: Name the folder that has one subfolder for each artifact.
    result-metric:
      severity: [error, warning]
      reason: >-
        A throughput or latency is zero, negative or not finite, or no request succeeded. If only some
        requests failed, it warns.
      remedy: Read the job's log and run it again.
    result-row:
      severity: [error, warning]
      reason: >-
        A row is not an object, or does not say what was measured. The collector only warns about stray
        files.
      remedy: Run the job again, or remove the file.
    retried-job:
      severity: [note]
      reason: A job was run again under another artifact name. The later row counts; the earlier is only stored.
      remedy: Nothing.
    short-run:
      severity: [error]
      reason: >-
        An agentic replay stopped well before its planned duration or, with no plan, before its config's other
        points did. The point is held back.
      remedy: Run the job again, or release the point with a [run override](results.md#run-overrides).
    run-stats:
      severity: [error, warning]
      reason: >-
        The statistics are malformed or, with no plan given, under half the jobs succeeded. Fewer failures
        only warn.
      remedy: Give the plan, so that coverage decides.
    unmapped-name:
      severity: [warning]
      reason: A model, hardware, framework, precision, dataset or metric is not in the `names` settings.
      remedy: Add it in `configs/sweepgate.yaml`.
    video-results:
      severity: [warning, error]
      reason: >-
        The run has video results, which sweepgate neither checks nor stores. It is an error if a sweep
        to be reused lacks the videos that its entries ask for, or failed its own check of them.
      remedy: Read the verdict of the run's `validate-video-results` job.
    unplanned-row:
      severity: [warning]
      reason: A row is not in the plan.
      remedy: Check that the plan is of the commit that was swept.

execution:
  title: What a config runs
  about: >-
    The tasks that reuse a sweep compare what it ran with what is merged; see [execution](execution.md).
  rules:
    drift-not-accepted:
      severity: [error]
      reason: The execution is not proved the same, or a later PR has swept the config (exit 3).
      remedy: Read the hunks; add `--accept-drift "<reason>"`.
    execution-changed:
      severity: [error]
      reason: >-
        The PR changed code or config that runs after its sweep, so the results are of something else.
      remedy: Sweep the final commit, or name a run that did.
    execution-drift:
      severity: [human]
      reason: Main changed code that the config runs between the sweep and the merge.
      remedy: Read the hunk and decide whether the results still hold.
    execution-unresolved:
      severity: [human]
      reason: A script cannot be parsed or found, so the execution path is not proved.
      remedy: Compare by hand what it runs at the two commits.
    execution-unverified:
      severity: [note]
      reason: >-
        A recipe or script comes from outside the repository, or a launcher was guessed from the runner
        label.
      remedy: Pin the outside source, or add the label to `runners.yaml`.

reuse:
  title: Merging and recovering
  about: >-
    `status`, `merge`, `audit` and `recover` report these findings; see [recovery](recovery.md).
  rules:
    already-recovered:
      severity: [error]
      reason: Main holds a recovery of this PR.
      remedy: Nothing is left to do.
    artifacts-rejected:
      severity: [error]
      reason: The source's artifacts fail validation or an eval threshold.
      remedy: Re-run its faulty jobs, or name another run.
    checks-failed:
      severity: [error]
      reason: A check failed on the head, or a gate did not pass.
      remedy: Fix or re-run it.
    conflict:
      severity: [error]
      reason: The PR conflicts with main.
      remedy: Run `merge --publish`, which resolves the changelog. For other files, merge main in.
    earlier-verdict:
      severity: [error, note]
      reason: >-
        `status --publish` took its verdict on unchanged artifacts from the commit status that it set before.
      remedy: Run `status` without `--publish` to see every finding.
    expiring-results:
      severity: [warning]
      reason: A sweep's artifacts expire soon.
      remedy: Merge before then.
    forbidding-label:
      severity: [error]
      reason: A label such as `evals-only` forbids reuse.
      remedy: Remove it and sweep in full.
    gpu-jobs-started:
      severity: [error]
      reason: A run that one of our writes started had GPU jobs, so it was cancelled.
      remedy: Read the logs of its first jobs. If it could not be cancelled, cancel it.
    head-moved:
      severity: [error]
      reason: Someone else pushed to the branch.
      remedy: Look at the commits and run again.
    ingest-failed:
      severity: [error]
      reason: The push run of our merge failed, or a recovery's ingest did.
      remedy: After `merge`, run `recover`. After `recover`, re-run that run and then the task.
    looks-landed:
      severity: [warning]
      reason: The merge's push run, or a later run, handed its results over, so they may not be lost.
      remedy: Look at the ingest before recovering.
    merge-blocked:
      severity: [error]
      reason: Checks are green, but branch policy blocks the merge (exit 3).
      remedy: Get the approval, or add `--admin`.
    missing-commit:
      severity: [error]
      reason: >-
        `origin` does not serve a commit, as after a purge (exit 2).
      remedy: Fetch it from a clone that has it.
    no-artifacts:
      severity: [error]
      reason: The PR's successful runs ran only the gate, so they hold no results.
      remedy: Pin the run that holds the results, or sweep again.
    no-label:
      severity: [error]
      reason: The PR has no full-sweep label.
      remedy: Add one; the finding says how to keep a finished sweep.
    no-source:
      severity: [error]
      reason: No run can be reused, or the named run is not this PR's.
      remedy: Meet the condition that the message names, or sweep again.
    not-authorized:
      severity: [error]
      reason: The PR has no reuse comment by someone with write permission.
      remedy: Comment `/reuse-sweep-run`, or use `merge --publish`.
    not-merged:
      severity: [error]
      reason: >-
        `recover` was given a PR that is not on main.
      remedy: Use `status`.
    not-verified:
      severity: [warning, note, error]
      reason: >-
        Artifacts, a log, a run or the ingest's repository could not be read, or no ingest was found.
        It is an error if `recover --publish` has merged but cannot see the ingest (exit 2).
      remedy: Check by hand, or use a token that can read it.
    orphaned-source:
      severity: [error, warning]
      reason: A force-push removed the swept commit from the PR. In `audit` this only warns.
      remedy: Run `status --attach --publish` before the merge, or `recover` after it.
    outside-source:
      severity: [warning, error]
      reason: >-
        The pinned run is not the PR's own. It is an error if it is not proved to have run the same, or
        if it measured none of the planned points.
      remedy: Sweep the PR itself, and pin that run.
    carried-result:
      severity: [error, warning, note]
      reason: >-
        A row says that an earlier run measured it. It is an error if that run's result may not stand for the
        job, or is not the same row, and a warning if the original has expired.
      remedy: Add the label `force-full-sweep`, which measures every point again.
    partial-coverage:
      severity: [warning, error]
      reason: >-
        The reused run failed, was cancelled or lacks planned points. It is an error if the run has only evals,
        or was a trimmed sweep that nobody pinned.
      remedy: The points that it has are published. For all of them, pin a run of the full sweep.
    results-lost:
      severity: [error, warning]
      reason: >-
        `audit` found a merge whose results never landed. It only warns if they landed in part.
      remedy: Run the command shown.
    reuse-command:
      severity: [warning, error, note]
      reason: >-
        A comment looks like the reuse command but does not count, because it is in code, hidden, among
        other words, or by someone without write permission; or it counts although it is hidden. It is an
        error if main's workflows ignore or reject it. A note says that the deciding comment was edited.
      remedy: Post the command alone on a line.
    skip-marker:
      severity: [error, warning]
      reason: The default squash message would hold `[skip ci]` or the like. `[skip-sweep]` only warns.
      remedy: Use `merge --publish`, or edit the message.
    source-on-main:
      severity: [error]
      reason: The lost PR was merged with a merge commit, so no recovery PR can list the commit that was swept.
      remedy: Authorize reuse on the lost PR itself, and re-run its push run.
    too-many-commits:
      severity: [error]
      reason: InferenceX's resolver sees only a PR's first 250 commits, and the swept one is not among them.
      remedy: Squash the branch and sweep again. In the pin procedure, pin the run.
    superseded:
      severity: [warning]
      reason: Main has changed, dropped or swept the config since the merge.
      remedy: Check that older numbers should become the latest.
    target-running:
      severity: [error]
      reason: The merge's push run has not finished.
      remedy: Wait for it, or cancel it.
    timed-out:
      severity: [error]
      reason: A wait ran out (exit 2).
      remedy: Run again; it resumes.

publishing:
  title: Publishing
  about: >-
    `ingest`, `compare` and `report` report these findings; see [results](results.md).
  rules:
    attachment:
      severity: [warning]
      reason: An agentic trace is missing, a sample line is unreadable, or a file is over 256 MiB.
      remedy: Download the whole run; the result rows are stored regardless.
    cache-invalidation:
      severity: [error]
      reason: The rows are stored, but the site did not accept the request to refresh its cache.
      remedy: Check `SWEEPGATE_SITE_URL` and `SWEEPGATE_SITE_SECRET`, and ingest again.
    database:
      severity: [error, warning]
      reason: >-
        The results database is missing, unreachable or from a newer release, or it reported an error.
        Nothing was changed. It only warns when `report --dir` has no database to draw over.
      remedy: Check `--db`, run `ingest` first, or upgrade sweepgate.
    dispatch-payload:
      severity: [error]
      reason: The payload lacks a run id or holds one that cannot be used.
      remedy: Send `source-run-id` and `merge-run-id` as digits.
    doubted-points:
      severity: [error]
      reason: An eval of another run fails the config and image of published points. They stay, and are marked.
      remedy: Run the evals again, or purge the faulty run in the run overrides.
    dropped-points:
      severity: [warning, note]
      reason: Published points leave their curves, or would, with no newer measurement in their place.
      remedy: If that is not meant, give the config those points again.
    foreign-site:
      severity: [error]
      reason: The folder for the report has an `index.html` that sweepgate did not write. It is left as it is.
      remedy: Give `--out` another folder, or move that file away.
    incomplete-sweep:
      severity: [warning]
      reason: The run has only some of a config's points, so the config's older points stay published.
      remedy: Run the missing jobs, and ingest the run again.
    inconclusive:
      severity: [warning]
      reason: A curve has published results to compare with, but the evidence supports no verdict.
      remedy: Measure more of its points, or sweep it again.
    ingest-attribution:
      severity: [error]
      reason: >-
        The run id or commit contradicts the folder or the database, or the merge run has no changelog
        artifact.
      remedy: Check `--source-run`, `--merge-run` and `--commit`.
    ingest-verification:
      severity: [error]
      reason: A row did not read back as it was written, so the ingest was undone.
      remedy: Look for triggers, rules or altered columns in the database.
    outlier:
      severity: [warning]
      reason: A point fell far more than its hardware's noise and the rest of its curve, as on a bad machine.
      remedy: Measure it again on another runner before it is published.
    regression:
      severity: [warning, error]
      reason: >-
        A curve's throughput or interactivity fell by more than the tolerance, and noise does not explain it.
        With `--strict` this is an error.
      remedy: Explain the fall in the PR, or fix it and sweep again.
    run-metadata:
      severity: [warning, error]
      reason: >-
        The run's commit, date or changelog is unknown, or the run did not succeed. It is an error if the
        run mixes append-only and ordinary entries, or two datasets.
      remedy: Give `--source-run`, `--commit` and `--date`. Sweep the two kinds in separate PRs.
    run-overrides:
      severity: [error, warning, note]
      reason: >-
        An item of the overrides file is malformed or matches nothing. The latter only warns, unless the rows
        that it must mean are still stored. A note says what an item matched.
      remedy: See the format in [results](results.md).
    skipped-rows:
      severity: [warning]
      reason: >-
        Rows were not stored or drawn, because they are invalid or from a failed job.
      remedy: Run `artifacts`, which names each fault.
    slack:
      severity: [warning]
      reason: The webhook did not accept a message.
      remedy: Check `SLACK_WEBHOOK_URL`.

any:
  title: Any task
  about: Any task can meet a file that it cannot read, or stop early.
  rules:
    ambiguous-scalar:
      severity: [warning, error]
      reason: YAML readers disagree about the value. A leading zero is an error.
      remedy: Write plain digits, or quote text.
    could-not-check:
      severity: [error]
      reason: No verdict was reached (exit 2).
      remedy: Follow the message, and run it again.
    duplicate-key:
      severity: [error, warning]
      reason: YAML keeps only the last of two equal keys, so points or entries vanish. Equal values only warn.
      remedy: Remove one, or put back a lost `- `.
    encoding:
      severity: [error]
      reason: A file is not UTF-8 with LF or CRLF line ends.
      remedy: Save it as UTF-8.
    github:
      severity: [error, warning]
      reason: >-
        GitHub could not be reached, refused a request, did not confirm a write, or no token was found.
      remedy: >-
        Follow the message: set `GH_TOKEN`, wait out the limit, or run the command again.
    internal-error:
      severity: [error]
      reason: A bug in sweepgate (exit 70).
      remedy: Report it with the log.
    interrupted:
      severity: [error]
      reason: The task was stopped (exit 130).
      remedy: Run it again; it resumes.
    limit:
      severity: [error]
      reason: Input passes a [limit](formats.md#how-files-may-be-saved).
      remedy: Split or simplify it.
    needs-person:
      severity: [error]
      reason: Only a person can decide (exit 3).
      remedy: Follow the message.
    refused:
      severity: [error]
      reason: The input was examined and is wrong (exit 1).
      remedy: Follow the message.
    unreadable-file:
      severity: [error]
      reason: A file cannot be parsed.
      remedy: Follow the message.
    yaml-syntax:
      severity: [error]
      reason: A file is not valid YAML.
      remedy: Follow the message.
