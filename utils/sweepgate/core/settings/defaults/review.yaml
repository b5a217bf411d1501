# On other hardware, a person judges the image and the order of engines.
established-skus: [h100, h200, b200, b300, gb200, gb300, mi300x, mi325x, mi355x]
# The engines that come first, and the Docker Hub organisation that publishes each.
engine-organisations: {vllm: vllm, sglang: lmsysorg}
# Frameworks that need no vLLM or SGLang config before them.
unordered-frameworks: []
# An image with no registry in its name is on Docker Hub.
registries: [docker.io, nvcr.io, ghcr.io, quay.io, public.ecr.aws]
# Builds of code that an engine has not merged, as globs of `organisation/name:tag`. A person judges them.
unreleased-images: ["*staging*", "*[-_:]pr[-_][0-9]*", "*[-_:]pr[0-9]*", "*[-_:]pull[-_][0-9]*"]
# A title with one of these words, or with -ing, -ed or -s after it, claims to add nothing new.
refresh-words: [refresh, bump, 刷新]
# The load generator of fixed-length scripts, and its flags that give the lengths and apply the chat template.
client-calls: [run_benchmark_serving]
client-lengths: {isl: [--input-len, --isl], osl: [--output-len, --osl]}
chat-template-flags: [--use-chat-template, --dsv4]

# Keys of a model's config.json; a harmless one covers all below it.
# Here and below, `*` matches anything.
overrides:
  cutting: ["*hidden_layers", num_layers, n_layers, "*experts", "*experts_per_tok*", "*heads", n_layer, n_head, moe_topk]
  harmless: [max_position_embeddings, "*max_*len*", "rope_*", "*quant*", "*dtype", pard_token, "*token_id"]

patching:
  # Installing or editing one of these patches the engine. Names are compared with `_` for `-`.
  engine-packages:
    [vllm, sglang, "sgl_*", tensorrt_llm, trtllm, atom, aiter, amd_aiter, "flashinfer*", "flash_attn*",
     deep_gemm, deep_ep, deepgemm, deepep, flash_mla]
  # A person judges an install of one of these; editing its files is a patch.
  doubtful-packages:
    [transformers, "triton*", "mooncake*", "lmcache*", "*router", "*dynamo*", "nixl*", rixl, "*mori",
     torch, tilert]
  # Editing these is no patch: they measure or orchestrate.
  harness-packages: [lm_eval, swebench, minisweagent, aiperf, srtctl, datasets]
  # Scripts in these folders measure golden curves, and publish no result.
  exempt-folders: [benchmarks/single_node/speedbench/]
  engine-folders: [site-packages, dist-packages, /sgl-workspace/, /app/ATOM, /vllm-workspace/]
  harmless-paths: [src/srtctl/, srt-slurm, srt_slurm, utils/evals/patches/]
