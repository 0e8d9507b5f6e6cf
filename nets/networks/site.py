"""The head of a model that has been adapted to a site."""

from torch import Tensor, nn

_HIDDEN = 128


class SiteHead(nn.Module):
    """The trained head, unchanged, plus a correction that starts at zero."""

    def __init__(self, trained: nn.Linear) -> None:
        super().__init__()
        self.trained = trained
        self.standardise = nn.BatchNorm1d(trained.in_features, affine=False, momentum=None)
        last = nn.Linear(_HIDDEN, trained.out_features)
        self.correction = nn.Sequential(nn.Linear(trained.in_features, _HIDDEN), nn.ReLU(), last)
        for weights in last.parameters():
            nn.init.zeros_(weights)

    def forward(self, embeddings: Tensor) -> Tensor:
        logits: Tensor = self.trained(embeddings) + self.correction(self.standardise(embeddings))
        return logits
