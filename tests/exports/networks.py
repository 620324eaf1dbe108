"""Small networks in torch.nn with random weights, and their exports from both of PyTorch's exporters."""

import torch
from torch import nn


def conv_norm(inputs, outputs, size, stride=1, groups=1):
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    nn.init.kaiming_normal_(conv.weight)
    norm = nn.BatchNorm2d(outputs)
    for values in (norm.weight, norm.running_var):
        nn.init.uniform_(values, 0.5, 1.5)
    for values in (norm.bias, norm.running_mean):
        nn.init.normal_(values, std=0.1)
    return nn.Sequential(conv, norm)


class ResidualBlock(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.body = nn.Sequential(conv_norm(inputs, outputs, 3, stride), nn.ReLU(), conv_norm(outputs, outputs, 3))
        self.shortcut = nn.Identity() if stride == 1 else conv_norm(inputs, outputs, 1, stride)

    def forward(self, x):
        return torch.relu(self.body(x) + self.shortcut(x))


class ResNet(nn.Module):
    """The layout of ResNet-18."""

    input_shape = (3, 224, 224)

    def __init__(self):
        super().__init__()
        layers, width = [conv_norm(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)], 64
        for outputs in (64, 64, 128, 128, 256, 256, 512, 512):
            layers.append(ResidualBlock(width, outputs, outputs // width))
            width = outputs
        self.features = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1))
        self.classifier = nn.Linear(width, 1000)

    def forward(self, x):
        return self.classifier(self.features(x).view(x.size(0), -1))


class InvertedBlock(nn.Module):
    def __init__(self, inputs, outputs, size, stride, is_gated):
        super().__init__()
        wide, activation = 4 * inputs, nn.Hardswish if is_gated else nn.ReLU6
        self.widen = nn.Sequential(
            conv_norm(inputs, wide, 1), activation(), conv_norm(wide, wide, size, stride, wide), activation()
        )
        gate = [nn.AdaptiveAvgPool2d(1), nn.Conv2d(wide, inputs, 1), nn.ReLU(), nn.Conv2d(inputs, wide, 1)]
        self.gate = nn.Sequential(*gate, nn.Hardsigmoid()) if is_gated else None
        self.narrow = conv_norm(wide, outputs, 1)
        self.has_shortcut = stride == 1 and inputs == outputs

    def forward(self, x):
        wide = self.widen(x)
        y = self.narrow(wide if self.gate is None else wide * self.gate(wide))
        return x + y if self.has_shortcut else y


class MobileNet(nn.Module):
    """Blocks of MobileNetV2, and then the gated ones of V3."""

    input_shape = (3, 224, 224)

    def __init__(self):
        super().__init__()
        layers, width = [conv_norm(3, 16, 3, 2), nn.Hardswish()], 16
        for outputs, size, stride in (
            (24, 3, 2),
            (24, 3, 1),
            (40, 3, 2),
            (40, 5, 1),
            (48, 5, 2),
            (96, 5, 2),
            (96, 5, 1),
        ):
            layers.append(InvertedBlock(width, outputs, size, stride, is_gated=size == 5))
            width = outputs
        layers += [conv_norm(width, 576, 1), nn.Hardswish(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout()]
        self.layers = nn.Sequential(*layers, nn.Linear(576, 1000))

    def forward(self, x):
        return self.layers(x)


class FusedAttention(nn.Module):
    """A block of attention as most vision libraries write it, beside the one that torch.nn has."""

    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.norm, self.qkv, self.merge = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x):
        batch, tokens, width = x.shape
        q, k, v = self.qkv(self.norm(x)).reshape(batch, tokens, 3, self.heads, -1).permute(2, 0, 3, 1, 4).unbind(0)
        mixed = nn.functional.scaled_dot_product_attention(q, k, v)
        return x + self.merge(mixed.transpose(1, 2).reshape(batch, tokens, width))


class VisionTransformer(nn.Module):
    input_shape = (3, 224, 224)

    def __init__(self, width=192, heads=3):
        super().__init__()
        self.patches = nn.Conv2d(3, width, 16, 16)
        self.summary = nn.Parameter(torch.randn(1, 1, width))
        self.positions = nn.Parameter(torch.randn(1, 14 * 14 + 1, width))
        layers = [
            nn.TransformerEncoderLayer(width, heads, 4 * width, activation="gelu", batch_first=True, norm_first=True)
            for _ in range(3)
        ]
        self.layers = nn.Sequential(*layers, FusedAttention(width, heads), nn.LayerNorm(width))
        self.classifier = nn.Linear(width, 1000)

    def forward(self, x):
        tokens = self.patches(x).flatten(2).transpose(1, 2)
        tokens = torch.cat([self.summary.expand(x.shape[0], -1, -1), tokens], 1) + self.positions
        return self.classifier(self.layers(tokens)[:, 0])


class Gru(nn.Module):
    input_shape = (25, 40)

    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(40, 128, num_layers=2, batch_first=True, bidirectional=True)
        self.classifier = nn.Linear(256, 12)

    def forward(self, x):
        return self.classifier(self.gru(x)[0][:, -1])


NETWORKS = {"resnet": ResNet, "mobilenet": MobileNet, "vit": VisionTransformer, "gru": Gru}


def export(name, exporter, batch, path):
    torch.manual_seed(0)
    network = NETWORKS[name]().eval()
    settings = {"input_names": ["input"], "output_names": ["output"], "dynamo": exporter == "dynamo"}
    if batch == "dynamic" and exporter == "dynamo":
        settings["dynamic_shapes"] = ({0: "batch"},)
    elif batch == "dynamic":
        settings["dynamic_axes"] = {"input": {0: "batch"}, "output": {0: "batch"}}
    example = torch.randn(2 if batch == "dynamic" else 1, *network.input_shape)
    torch.onnx.export(network, (example,), str(path), verbose=False, **settings)
