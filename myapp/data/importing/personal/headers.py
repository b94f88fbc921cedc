"""Column names that mean personal data, in the larger languages. Phrases are split by commas."""

import re
from collections.abc import Mapping

from myapp.data.names import field_key

BIRTH_DATES = "dates or places of birth"
HOME_ADDRESSES = "home addresses"
NATIONAL_IDS = "national ids"
BANK_ACCOUNTS = "bank accounts or cards"
PRIVATE_DETAILS = "private details of people"

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Scripts that put no spaces between words.
_UNSPACED = re.compile("[\u1100-\u11ff\u3040-\u9fff\uac00-\ud7af]")


def words_of(header: str) -> str:
    """As a key, with `employeeSSN` in two words."""
    return field_key(_HUMP.sub(" ", header))


def _any_of(phrases: str) -> re.Pattern[str]:
    """As whole words, which may be run together or numbered: `Birth date`, `birthdate2`."""
    keys = [field_key(phrase) for phrase in phrases.split(",")]
    spaced = "|".join(key.replace("_", "_?") for key in keys if not _UNSPACED.search(key))
    unspaced = "".join(f"|{key}" for key in keys if _UNSPACED.search(key))
    return re.compile(rf"(?<![^_])(?:{spaced})\d*(?![^_]){unspaced}")


# Personal in any file.
ALWAYS: Mapping[str, re.Pattern[str]] = {
    BIRTH_DATES: _any_of(
        "d o b, birth date, birth dt, birth day, birth year, birth place, date of birth, "
        "date birth, year of birth, place of birth, date born, born on, geburts datum, geb datum, "
        "geburts tag, geburts ort, geburts jahr, naissance, nacimiento, nascimento, nascita, "
        "cumpleaños, geboorte datum, geboorte plaats, födelse datum, fødsels dato, foedselsdato, "
        "syntymäaika, data urodzenia, datum narození, doğum tarihi, дата рождения, день рождения, "
        "дата народження, تاريخ الميلاد, 生年月日, 誕生日, 出生日期, 生日, 생년월일"
    ),
    HOME_ADDRESSES: _any_of(
        "home address, home addr, home street, home zip, home postcode, home postal code, "
        "residential address, residence address, private address, personal address, "
        "permanent address, privat adresse, privat anschrift, wohn adresse, wohn anschrift, "
        "wohnsitz, adresse personnelle, adresse privée, adresse du domicile, adresse domicile, "
        "domicilio particular, dirección particular, dirección personal, endereço residencial, "
        "indirizzo di residenza, woon adres, huis adres, privé adres, hem adress, "
        "adres zamieszkania, домашний адрес, адрес проживания, 自宅住所, 現住所, 家庭住址, 家庭地址, 자택"
    ),
    NATIONAL_IDS: _any_of(
        "s s n, social security, soc sec, social insurance, national insurance, ni number, ni no, "
        "nhs number, national id, national identity, national identification, national number, "
        "government id, citizen id, identity card, identity number, id card, personal id number, "
        "passport, drivers license, driver s license, drivers licence, driver s licence, "
        "driver license, driving licence, driving license, tax file number, itin, pps number, ppsn, "
        "sozialversicherungs nummer, sozialversicherungs nr, sv nummer, sv nr, steuer id, "
        "steuer identifikations nummer, ausweis nummer, personalausweis, reisepass, pass nummer, "
        "ahv nummer, ahv nr, sécurité sociale, passeport, carte d identité, seguridad social, dni, "
        "pasaporte, cédula, curp, cpf, passaporte, codice fiscale, passaporto, bsn, "
        "burger service nummer, rijks register nummer, paspoort, person nummer, fødsels nummer, "
        "cpr nummer, cpr nr, henkilötunnus, pesel, rodné číslo, kimlik no, aadhaar, aadhar, nric, "
        "паспорт, снилс, マイナンバー, 個人番号, 身份证, 身分證, 护照, 주민등록번호"
    ),
    BANK_ACCOUNTS: _any_of(
        "iban, bank account, bank acct, bank acc, bank details, sort code, aba routing, "
        "bank routing, credit card number, credit card no, debit card number, cc number, cvv, cvc, "
        "bank konto, bank verbindung, kreditkarten nummer, compte bancaire, coordonnées bancaires, "
        "cuenta bancaria, clabe, conta bancária, conto corrente, bank rekening, konto bankowe, "
        "банковский счёт, номер карты, 口座番号, 银行账号, 银行账户, 银行卡号, 계좌번호"
    ),
    PRIVATE_DETAILS: _any_of(
        "emergency contact, next of kin, maiden name, marital status, sexual orientation, "
        "medical condition, medical conditions, medical history, medical notes, blood type, "
        "blood group, notfall kontakt, familienstand, contact d urgence, estado civil, stato civile"
    ),
}

# Personal where the rows are people. A company has an address and an account number too.
OF_PEOPLE: Mapping[str, re.Pattern[str]] = {
    BIRTH_DATES: _any_of("born, birth, geboren, né le, née le"),
    HOME_ADDRESSES: _any_of(
        "address, addr, street, zip, zip code, post code, postal code, house number, adresse, "
        "anschrift, straße, strasse, haus nummer, plz, post leit zahl, rue, code postal, dirección, "
        "domicilio, calle, código postal, endereço, morada, cep, indirizzo, adres, straat, adress, "
        "ulica, адрес, 住所, 地址, 住址, 주소"
    ),
    NATIONAL_IDS: _any_of(
        "sin, nin, nino, nif, nie, nir, tin, tfn, rfc, rut, tax id, tax number, personal number, "
        "steuer nummer, инн"
    ),
    BANK_ACCOUNTS: _any_of(
        "account number, account no, acct no, acct number, routing number, card number, bic, "
        "swift, bsb, rib, konto nummer, konto nr, blz, bank leit zahl, numéro de compte, "
        "número de cuenta, rekening nummer"
    ),
    PRIVATE_DETAILS: _any_of(
        "salary, wage, wages, ethnicity, religion, disability, diagnosis, allergies, gehalt, "
        "salaire, salario, sueldo, stipendio, salaris, зарплата"
    ),
}

# They say something about such a value, or it is a workplace's or a machine's.
ABOUT_ONE = re.compile(
    r"^(has|is|needs|requires)_|(_(required|verified|checked|count|rate|fee|fees|amount|balance|"
    r"cake|party|gift|offer|discount|range|band|tax|wages)"
    r"|(?<!blood)_type|(?<!marital)_status|(?<=birthday)_card)$"
)
NOT_A_HOME = _any_of(
    "mail, e mail, ip, mac, web, url, wallet, work, office, business, company, site, store, "
    "ship, shipping, delivery, billing, venue, électronique, correo"
)

GIVEN_NAMES = _any_of(
    "first name, given name, fore name, vorname, prénom, nombre, voornaam, förnamn, imię, имя, nome"
)
FAMILY_NAMES = _any_of(
    "last name, family name, surname, nachname, nom, apellido, apellidos, achternaam, efternamn, "
    "nazwisko, фамилия, cognome, sobrenome"
)
PERSONS_NAMES = _any_of(
    "full name, employee name, staff name, patient name, student name, member name, "
    "volunteer name, applicant name, candidate name, tenant name, фио, 氏名, 姓名, 성명"
)
COMPANIES = _any_of(
    "company, organization, organisation, account name, business name, firma, unternehmen, "
    "société, entreprise, empresa, azienda, bedrijf, компания, 会社, 公司, 회사"
)
