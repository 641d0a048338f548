"""A word-embedding table of which only some rows are trained."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class PartialEmbedding(nn.Module):
    """Gives what a fully trained table gives, at the cost of the rows that training meets.

    AdamW does just one thing to a row that never has a gradient: it shrinks it, by the same factor
    for all such rows. `shrinkage` is that factor. It is a parameter whose gradient is always zero,
    so the optimiser, the moving average and the checkpoints treat it as they would those rows.
    """

    pretrained: Tensor
    trained_ids: Tensor
    row_of_id: Tensor

    def __init__(self, full: nn.Embedding, trained_ids: Tensor) -> None:
        super().__init__()
        if full.padding_idx is not None:  # torch gives that row no gradient even where it occurs
            trained_ids = trained_ids[trained_ids != full.padding_idx]
        row_of_id = torch.full((full.num_embeddings,), -1)
        row_of_id[trained_ids] = torch.arange(len(trained_ids))
        self.embedding_dim = full.embedding_dim
        self.register_buffer("pretrained", full.weight.data, persistent=False)
        self.register_buffer("row_of_id", row_of_id, persistent=False)
        self.register_buffer("trained_ids", trained_ids)
        self.rows = nn.Parameter(full.weight.data[trained_ids])
        self.shrinkage = nn.Parameter(torch.ones(1, 1))  # a matrix, since only matrices decay

    def forward(self, ids: Tensor) -> Tensor:
        row = self.row_of_id[ids]
        trained = functional.embedding(row.clamp(min=0), self.rows)
        shrinkage = self.shrinkage.detach() + 0 * self.shrinkage
        return torch.where((row >= 0).unsqueeze(-1), trained, self.pretrained[ids] * shrinkage)

    def whole_table(self) -> Tensor:
        return (
            (self.pretrained * self.shrinkage).index_copy(0, self.trained_ids, self.rows).detach()
        )
