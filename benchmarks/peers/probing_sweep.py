from typing import Any

import torch
from steering_vectors import SteeringVector

from benchmarks.peers.shared import Work, main


def prepare(model: Any, tokenizer: Any, workload: dict[str, Any]) -> Work:
    def sweep() -> dict[str, Any]:
        chats = [[{"role": "user", "content": question}] for question in workload["questions"]]
        prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
        batch = tokenizer(prompts, padding=True, padding_side="left", add_special_tokens=False, return_tensors="pt")
        families = []
        for layer, vector in workload["features"]:
            steering, by_alpha = SteeringVector({layer: torch.tensor(vector)}), []
            for alpha in workload["alphas"]:
                with steering.apply(model, multiplier=alpha):
                    output = model.generate(**batch, max_new_tokens=workload["tokens"], do_sample=False)
                by_alpha.append(tokenizer.batch_decode(output[:, batch.input_ids.shape[1] :], skip_special_tokens=True))
            families += zip(*by_alpha, strict=True)
        return {"families": families}

    return sweep


main("steering-vectors", prepare)
