"""A small random network in lc0's format, and its outputs worked out with NumPy and python-chess."""

import gzip
import struct

import chess
import numpy as np

QUEEN_STEPS = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)]
KNIGHT_STEPS = [(1, 2), (2, 1), (2, -1), (1, -2), (-1, -2), (-2, -1), (-2, 1), (-1, 2)]
MAIA_FORMAT = {1: 1, 2: 2, 3: 4, 4: 2, 5: 2}


def random_network(rng, channels=12):
    """Nested dictionaries by field number. Values lie on LINEAR16's grid, so writing loses nothing."""

    def tensor(*shape, least=None):
        most = 2 / np.sqrt(np.prod(shape[1:]) if shape[1:] else 9)
        codes = rng.integers(0, 65536, shape)
        codes.flat[:2] = 0, 65535
        return codes / 65535 * 2 * most + (-most if least is None else least)

    def block(inputs, outputs, side=3, fields=(1, 3, 4, 5, 6)):
        parts = {1: tensor(outputs, inputs, side, side)} | {field: tensor(outputs) for field in (2, 3, 6)}
        parts |= {field: tensor(outputs, least=0.5) for field in (4, 5)}
        return {field: parts[field] for field in fields}

    def residual(first_fields):
        se = {1: tensor(3, channels), 2: tensor(3), 3: tensor(2 * channels, 3), 4: tensor(2 * channels)}
        return {1: block(channels, channels, fields=first_fields), 2: block(channels, channels), 3: se}

    return {
        1: block(112, channels),
        2: [residual(first_fields=(1, 2)), residual(first_fields=(1, 2, 3, 4))],
        3: block(channels, 80, fields=(1, 2)),
        6: block(channels, 4, side=1),
        7: tensor(9, 256),
        8: tensor(9),
        9: tensor(3, 9),
        10: tensor(3),
        11: block(channels, channels),
    }


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    if isinstance(value, np.ndarray):
        codes = np.rint((value - value.min()) / np.ptp(value) * 65535).astype("<u2")
        value = {1: float(value.min()), 2: float(value.max()), 3: codes.tobytes()}
    if isinstance(value, dict):
        value = b"".join(field(*item) for item in value.items())
    return varint(number << 3 | 2) + varint(len(value)) + value


def serialise(network, network_format=MAIA_FORMAT):
    return gzip.compress(b"\x0d\xc0\x01\0\0" + field(4, {1: 1, 2: network_format}) + field(10, network))


def planes_of(board):
    """For a game from the standard start."""
    us, flip = board.turn, 0 if board.turn else 56
    planes = np.zeros((112, 64))
    past = board.copy()
    for slot in range(min(8, board.ply() + 1)):
        for square, piece in past.piece_map().items():
            planes[13 * slot + piece.piece_type - 1 + 6 * (piece.color != us), square ^ flip] = 1
        planes[13 * slot + 12] = past.is_repetition(2)
        if past.move_stack:
            past.pop()
    for plane, color in ((104, us), (106, not us)):
        planes[plane] = board.has_queenside_castling_rights(color)
        planes[plane + 1] = board.has_kingside_castling_rights(color)
    planes[108], planes[109], planes[111] = not us, board.halfmove_clock, 1
    return planes.reshape(112, 8, 8)


def conv_block(block, x):
    side = block[1].shape[-1]
    padded = np.pad(x, [(0, 0), (side // 2,) * 2, (side // 2,) * 2])
    patches = np.lib.stride_tricks.sliding_window_view(padded, (side, side), (1, 2))
    y = np.einsum("oiyx,irfyx->rfo", block[1], patches) + block.get(2, 0)
    if 3 in block:
        y = (y - block[3]) / np.sqrt(block[4] + 1e-5) * block.get(5, 1) + block.get(6, 0)
    return y.transpose(2, 0, 1)


def logit_of(logits, board, move):
    flip = 0 if board.turn else 56
    origin, target = move.from_square ^ flip, move.to_square ^ flip
    if board.is_castling(move):
        target = 7 if target > origin else 0
    step = (target % 8 - origin % 8, target // 8 - origin // 8)
    if move.promotion not in (None, chess.KNIGHT):
        plane = 64 + 3 * (step[0] + 1) + [chess.ROOK, chess.BISHOP, chess.QUEEN].index(move.promotion)
    elif step in KNIGHT_STEPS:
        plane = 56 + KNIGHT_STEPS.index(step)
    else:
        plane = 7 * QUEEN_STEPS.index(tuple(np.sign(step))) + max(map(abs, step)) - 1
    return logits[plane].flat[origin]


def softmax(logits):
    powers = np.exp(np.array(logits) - max(logits))
    return powers / powers.sum()


def predict(network, board):
    x = conv_block(network[1], planes_of(board)).clip(0)
    for block in network[2]:
        y, se = conv_block(block[2], conv_block(block[1], x).clip(0)), block[3]
        scale, shift = (se[3] @ (se[1] @ y.mean((1, 2)) + se[2]).clip(0) + se[4]).reshape(2, -1, 1, 1)
        x = (y / (1 + np.exp(-scale)) + shift + x).clip(0)
    logits = conv_block(network[3], conv_block(network[11], x).clip(0))
    moves = list(board.legal_moves)
    policy = softmax([logit_of(logits, board, move) for move in moves])
    hidden = (network[7] @ conv_block(network[6], x).clip(0).ravel() + network[8]).clip(0)
    return dict(zip(map(str, moves), policy, strict=True)), softmax(network[9] @ hidden + network[10])
