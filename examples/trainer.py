"""Trains a tiny language model with the Trainer of Transformers.

mpirun -n 2 python trainer.py
"""
import os
import tempfile

import torch
import torch.distributed as dist
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments

import mpix_torch  # noqa: F401

# Trainer takes a group that is there already, if the environment tells of several ranks.
dist.init_process_group("mpix", init_method="mpix://")
os.environ.update(RANK=str(dist.get_rank()), WORLD_SIZE=str(dist.get_world_size()))

torch.manual_seed(0)
model = LlamaForCausalLM(LlamaConfig(vocab_size=64, hidden_size=32, intermediate_size=64,
                                     num_hidden_layers=2, num_attention_heads=2))
sentences = [(start + torch.arange(16)) % 64 for start in range(256)]
with tempfile.TemporaryDirectory() as folder:
    arguments = TrainingArguments(folder, use_cpu=True, learning_rate=0.01, num_train_epochs=2,
                                  save_strategy="no", report_to="none", disable_tqdm=True)
    trainer = Trainer(model, arguments,
                      train_dataset=[{"input_ids": s, "labels": s} for s in sentences])
    steps = trainer.train().global_step

total = sum(weight.double().sum().item() for weight in model.parameters())
print(f"{steps} steps on {dist.get_backend()}; the weights sum to {total!r}\n", end="")
dist.destroy_process_group()
