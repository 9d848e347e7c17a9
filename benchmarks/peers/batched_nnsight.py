from typing import Any

from nnsight import TransformersModel

from benchmarks.peers.shared import Work, main
from benchmarks.peers.sweep import families_of, offsets_of, prompts_of, rows_of


def prepare(model: Any, tokenizer: Any, workload: dict[str, Any]) -> Work:
    wrapped = TransformersModel(model, task="text-generation", tokenizer=tokenizer)

    def sweep() -> dict[str, Any]:
        """One invocation for all rows, since one for each row would run each row's intervention by itself."""
        batch = prompts_of(tokenizer, workload, rows := rows_of(workload))
        offsets = offsets_of(workload, rows)
        with wrapped.generate(max_new_tokens=workload["tokens"], do_sample=False) as tracer:
            with tracer.invoke(dict(batch)):
                for _ in tracer.iter[:]:
                    for layer, offset in offsets.items():
                        wrapped.model.layers[layer].output = wrapped.model.layers[layer].output + offset
            with tracer.invoke():
                output = tracer.result.save()
        replies = tokenizer.batch_decode(output[:, batch.input_ids.shape[1] :], skip_special_tokens=True)
        return families_of(workload, rows, replies)

    return sweep


main("nnsight", prepare, repeats=1)
