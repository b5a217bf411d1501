# What each inference engine calls the options that a row reports. A name is a flag without its dashes, or a key
# of a recipe or of the engine's own YAML file, after its parents and a dot.
# `-` and `_` are the same, and case does not matter.
#
#   tp, pp, dp, ep   the sizes of tensor, pipeline, data and expert parallelism
#   dcp, pcp         those of decode and prefill context parallelism, where the second takes GPUs of its own
#   ep-switch        options that spread the experts over all of the server's GPUs
#   dp-attention     the switch for data-parallel attention; an engine without one does it whenever dp is above 1
#   offload          options that keep KV cache in host memory, unless they are 0 or false
#   transfer         options that name what carries KV cache from prefill to decode
#   config-file      flags that name a YAML file of further options
flags:
  vllm:
    tp: [tensor-parallel-size, tp]
    pp: [pipeline-parallel-size, pp]
    dp: [data-parallel-size, dp]
    dcp: [decode-context-parallel-size, dcp]
    pcp: [prefill-context-parallel-size, pcp]
    ep-switch: [enable-expert-parallel, ep]
    model: [model]
    quantization: [quantization, q]
    length: [max-model-len]
    offload: [kv-offloading-size]
    transfer: [connector]
    config-file: [config]
  sglang:
    tp: [tensor-parallel-size, tp-size, tp]
    pp: [pipeline-parallel-size, pp-size, pp]
    dp: [data-parallel-size, dp-size, dp]
    dcp: [decode-context-parallel-size, dcp-size]
    ep: [expert-parallel-size, ep-size, ep]
    ep-switch: [moe-a2a-backend, enable-ep-moe, enable-deepep-moe]
    dp-attention: [enable-dp-attention]
    dp-attention-shares-gpus: true # with that switch, dp divides the GPUs of tp instead of adding more
    model: [model-path, model]
    quantization: [quantization]
    length: [context-length]
    offload: [enable-hierarchical-cache, enable-lmcache, disaggregation-decode-enable-offload-kvcache]
    transfer: [disaggregation-transfer-backend]
    usual-transfer: mooncake
    config-file: [config]
  trt:
    tp: [tensor_parallel_size, tp_size]
    pp: [pipeline_parallel_size, pp_size]
    pcp: [context_parallel_size, cp_size]
    ep: [moe_expert_parallel_size, ep_size, expert-parallel-size]
    dp-attention: [enable_attention_dp]
    model: [model, model-path]
    length: [max_seq_len]
    offload: [kv_cache_config.host_cache_size]
    transfer: [cache_transceiver_config.backend]
    config-file: [extra_llm_api_options, config, extra-engine-args]
  atom:
    tp: [tensor-parallel-size, tp]
    pp: [pipeline-parallel-size, pp]
    dp: [data-parallel-size, dp]
    dcp: [decode-context-parallel-size, dcp]
    pcp: [prefill-context-parallel-size, pcp]
    ep-switch: [enable-expert-parallel]
    dp-attention: [enable-dp-attention]
    model: [model]
    length: [max-model-len]

# The connectors of a `--kv-transfer-config`, by words that their names hold, in lower case.
offload-connectors: [offload, lmcache, mooncakestore, flexkv, kvbm, dynamoconnector]
transfer-connectors: {nixl: nixl, mooncakeconnector: mooncake, moriio: moriio, p2pnccl: nccl}
