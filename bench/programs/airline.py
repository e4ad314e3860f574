"""A simulator of the airline's tools in tau-bench, which `bench.tau` puts in simulators/.

Ids, prices and the wording of refusals are those that the published conversations show.
"""

import ast
import operator
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any, TypeVar

from casewright_simulator import Refused, serve  # type: ignore[import-not-found]

T = TypeVar("T")
Record = dict[str, Any]

BAG, INSURANCE = 50, 30
NEW_RESERVATIONS = [f"HATHA{letter}" for letter in "TUVWXYZ"]
FIRST_CERTIFICATE = 3221322
AIRPORTS = (
    "SFO San Francisco, JFK New York, LAX Los Angeles, ORD Chicago, DFW Dallas, DEN Denver, "
    "SEA Seattle, ATL Atlanta, MIA Miami, BOS Boston, PHX Phoenix, IAH Houston, LAS Las Vegas, "
    "MCO Orlando, EWR Newark, CLT Charlotte, MSP Minneapolis, DTW Detroit, PHL Philadelphia, "
    "LGA LaGuardia"
)
ARITHMETIC: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


def require(holds: T | None, refusal: str) -> T:
    if not holds:
        raise Refused(refusal)
    return holds


def on_sale(flight: Record, day: str) -> Record | None:
    """What a search shows of a flight on that day, if it has not left."""
    state: Record = flight["dates"].get(day, {})
    if state.get("status") != "available":
        return None
    return {key: value for key, value in flight.items() if key != "dates"} | state


def evaluate(node: ast.expr) -> float:
    match node:
        case ast.Constant(int() | float() as number):
            return number
        case ast.UnaryOp(ast.USub(), operand):
            return -evaluate(operand)
        case ast.BinOp(left, op, right) if type(op) in ARITHMETIC:
            return ARITHMETIC[type(op)](evaluate(left), evaluate(right))
    raise Refused("invalid characters in expression")


class Airline:
    """Each public method is a tool. A refusal drops what was written, so nothing is undone."""

    def __init__(self, records: Any, now: str) -> None:
        self._records, self._now = records, now

    def _user(self, user_id: str) -> Record:
        user: Record | None = self._records["users"].get(user_id)
        return require(user, "user not found")

    def _reservation(self, id_: str) -> Record:
        reservation: Record | None = self._records["reservations"].get(id_)
        return require(reservation, "reservation not found")

    def _priced(self, leg: Record, cabin: str, seats: int) -> Record:
        number, day = leg["flight_number"], leg["date"]
        flight = require(self._records["flights"].get(number), f"flight {number} not found")
        require(day in flight["dates"], f"flight {number} not found on date {day}")
        offer = require(on_sale(flight, day), f"flight {number} not available on date {day}")
        require(offer["available_seats"][cabin] >= seats, f"not enough seats on flight {number}")
        route = {key: flight[key] for key in ("origin", "destination")}
        return leg | route | {"price": offer["prices"][cabin]}

    def _charge_change(self, reservation: Record, payment_id: str, amount: float) -> Record:
        wallet = self._user(reservation["user_id"])["payment_methods"]
        method = require(wallet.get(payment_id), "payment method not found")
        is_certificate = method["source"] == "certificate"
        require(not is_certificate, "certificate cannot be used to update reservation")
        if method["source"] == "gift_card":
            method["amount"] -= amount
            require(method["amount"] >= 0, "gift card balance is not enough")
        if amount:
            reservation["payment_history"].append({"payment_id": payment_id, "amount": amount})
        return reservation

    def get_user_details(self, user_id: str) -> Record:
        return self._user(user_id)

    def get_reservation_details(self, reservation_id: str) -> Record:
        return self._reservation(reservation_id)

    def list_all_airports(self) -> dict[str, str]:
        return dict(each.split(" ", 1) for each in AIRPORTS.split(", "))

    def search_direct_flight(self, origin: str, destination: str, date: str) -> list[Record]:
        flights = self._records["flights"].where(origin=origin, destination=destination)
        return [offer for flight in flights.values() if (offer := on_sale(flight, date))]

    def search_onestop_flight(self, origin: str, destination: str, date: str) -> list[list[Record]]:
        flights, found = self._records["flights"], list[list[Record]]()
        onward = flights.where(destination=destination).values()
        for first in flights.where(origin=origin).values():
            lands, out = first["scheduled_arrival_time_est"], on_sale(first, date)
            day = next_day(date) if out and lands.endswith("+1") else date
            found += (
                [out | {"date": date}, then | {"date": day}]
                for second in onward
                if out
                and second["origin"] == first["destination"]
                and lands <= second["scheduled_departure_time_est"]
                and (then := on_sale(second, day))
            )
        return found

    def book_reservation(
        self, user_id: str, flights: list[Record], payment_methods: list[Record], **booking: Any
    ) -> Record:
        user, seats = self._user(user_id), len(booking["passengers"])
        legs = [self._priced(leg, booking["cabin"], seats) for leg in flights]
        each = sum(leg["price"] for leg in legs) + INSURANCE * (booking["insurance"] == "yes")
        due, wallet = each * seats + BAG * booking["nonfree_baggages"], user["payment_methods"]
        for payment in payment_methods:
            id_, amount = payment["payment_id"], payment["amount"]
            method = require(wallet.get(id_), f"payment method {id_} not found")
            is_covered = method.get("amount", amount) >= amount
            require(is_covered, f"not enough balance in payment method {id_}")
            if method["source"] == "certificate":
                del wallet[id_]
            elif method["source"] == "gift_card":
                method["amount"] -= amount
        paid = sum(payment["amount"] for payment in payment_methods)
        wrong = f"payment amount does not add up, total price is {due}, but paid {paid}"
        require(paid == due, wrong)
        reservations = self._records["reservations"]
        id_ = next(each for each in NEW_RESERVATIONS if each not in reservations)
        user["reservations"].append(id_)
        reservations[id_] = booking | {
            "reservation_id": id_,
            "user_id": user_id,
            "flights": legs,
            "payment_history": payment_methods,
            "created_at": self._now[:19],
        }
        return self._reservation(id_)

    def cancel_reservation(self, reservation_id: str) -> Record:
        reservation = self._reservation(reservation_id)
        history = reservation["payment_history"]
        history += [{"payment_id": p["payment_id"], "amount": -p["amount"]} for p in history]
        reservation["status"] = "cancelled"
        return reservation

    def update_reservation_flights(
        self, reservation_id: str, cabin: str, flights: list[Record], payment_id: str
    ) -> Record:
        reservation = self._reservation(reservation_id)
        before, seats = reservation["flights"], len(reservation["passengers"])
        # A leg that stays, in the same cabin, keeps the price that was paid for it.
        kept = {(leg["flight_number"], leg["date"], reservation["cabin"]): leg for leg in before}
        after = reservation["flights"] = [
            leg | old
            if (old := kept.get((leg["flight_number"], leg["date"], cabin)))
            else self._priced(leg, cabin, seats)
            for leg in flights
        ]
        new, paid = (sum(leg["price"] for leg in legs) for legs in (after, before))
        return self._charge_change(reservation, payment_id, (new - paid) * seats)

    def update_reservation_baggages(
        self, reservation_id: str, payment_id: str, **bags: Any
    ) -> Record:
        reservation = self._reservation(reservation_id)
        added = max(bags["nonfree_baggages"] - reservation["nonfree_baggages"], 0)
        reservation |= bags
        return self._charge_change(reservation, payment_id, BAG * added)

    def update_reservation_passengers(
        self, reservation_id: str, passengers: list[Record]
    ) -> Record:
        reservation = self._reservation(reservation_id)
        is_same_party = len(passengers) == len(reservation["passengers"])
        require(is_same_party, "number of passengers does not match")
        reservation["passengers"] = passengers
        return reservation

    def send_certificate(self, user_id: str, amount: float) -> str:
        wallet, number = self._user(user_id)["payment_methods"], FIRST_CERTIFICATE
        while (id_ := f"certificate_{number}") in wallet:
            number += 1
        wallet[id_] = {"source": "certificate", "amount": amount, "id": id_}
        return f"Certificate {id_} added to user {user_id} with amount {amount}."

    def calculate(self, expression: str) -> str:
        try:
            return str(round(float(evaluate(ast.parse(expression.strip(), mode="eval").body)), 2))
        except (SyntaxError, ZeroDivisionError) as error:
            raise Refused(str(error)) from None

    def think(self, thought: str) -> str:
        return ""

    def transfer_to_human_agents(self, summary: str) -> str:
        return "Transfer successful"


def next_day(day: str) -> str:
    return str(date.fromisoformat(day) + timedelta(1))


serve(lambda action, inputs, records, now: getattr(Airline(records, now), action)(**inputs))
