from contextlib import ExitStack
from typing import Any

from benchmarks.peers.shared import Work, main
from benchmarks.peers.sweep import families_of, offsets_of, prompts_of, rows_of


def prepare(model: Any, tokenizer: Any, workload: dict[str, Any]) -> Work:
    def sweep() -> dict[str, Any]:
        batch = prompts_of(tokenizer, workload, rows := rows_of(workload))
        with ExitStack() as hooks:
            for layer, offset in offsets_of(workload, rows).items():
                block = model.model.layers[layer]
                hooks.enter_context(block.register_forward_hook(lambda _, __, output, offset=offset: output + offset))
            output = model.generate(**batch, max_new_tokens=workload["tokens"], do_sample=False)
        replies = tokenizer.batch_decode(output[:, batch.input_ids.shape[1] :], skip_special_tokens=True)
        return families_of(workload, rows, replies)

    return sweep


main("transformers", prepare, repeats=1)
